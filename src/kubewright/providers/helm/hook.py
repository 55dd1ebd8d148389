"""One hook of a Chart or a Release: what running it does, and whether the server accepts it."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.cluster.dry_runs import dry_run_create
from kubewright.contracts.steps import Operation
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CRD, JOB, POD
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Manifest, dig
from kubewright.helm.hooks import BEFORE_CREATION, HOOK, ON_FAILURE, ON_SUCCESS, delete_policies
from kubewright.helm.objects import Rendered
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.object.ownership import owner_of
from kubewright.ssa import errors, normalize
from kubewright.ssa.errors import Obstacle, Unchecked


class Hook(Struct, frozen=True):
    key: Key
    event: str
    api: Api | None
    """None while its kind is unknown."""
    manifest: Manifest

    @property
    def shown_key(self) -> Key:
        return self.key._replace(part=self.event)

    @property
    def policies(self) -> set[str]:
        return delete_policies(self.manifest)

    @property
    def is_recreated(self) -> bool:
        """A Job or Pod that an earlier run left cannot run again."""
        return self.key.group_kind in (JOB, POD) or BEFORE_CREATION in self.policies


HookSecrets: TypeAlias = list[tuple[str, str, Shape]]
"""The secret fields of a chart's hooks, each with its hook's kind and name."""


def secret_fields_of_hooks(objects: Iterable[Rendered]) -> HookSecrets:
    hooks = ((key_of(item.manifest), item.secret) for item in objects if item.role == "hook")
    return sorted((key.kind, key.name, shape) for key, shapes in hooks for shape in shapes)


def with_content(runs: Iterable[Operation], secrets: HookSecrets) -> list[Operation]:
    """A plan may show a hook's manifest only where a render has told which of its fields are secret."""

    def fields_of(key: Key) -> frozenset[Shape]:
        return frozenset(shape for kind, name, shape in secrets if (kind, name) == (key.kind, key.name))

    return [replace(run, declared=run.intended, secret=fields_of(run.key)) for run in runs]


def placed(
    cluster: Cluster, manifest: Manifest, namespace: str, own_apis: Mapping[tuple[str, str], Api] = {}
) -> tuple[Key, Api | None, Manifest]:
    """A rendered object's key and API, and its manifest as it is sent. `own_apis` are defined by the chart's CRDs."""
    key, version = key_of(manifest, cluster.name), manifest["apiVersion"]
    api = cluster.api(version, key.kind) or own_apis.get((version, key.kind))
    scope = api or cluster.served(key, version)
    key = key._replace(namespace="" if scope and not scope.namespaced else key.namespace or namespace)
    metadata = manifest["metadata"] | {"namespace": key.namespace or None}
    return key, api, normalize.for_apply(key, normalize.with_empty_texts(key, manifest | {"metadata": metadata}))


async def read_hook(cluster: Cluster, hook: Hook) -> Manifest | None:
    served = cluster.served(hook.key, hook.manifest["apiVersion"])
    return await cluster.client.get(served, hook.key.namespace, hook.key.name) if served else None


async def plan_hook(view: PlanView, hook: Hook) -> Operation:
    cluster = view.cluster(hook.key)
    live = await read_hook(cluster, hook)
    is_deleted = hook.key.group_kind != CRD and (hook.is_recreated or bool(hook.policies & {ON_SUCCESS, ON_FAILURE}))
    is_foreign = live is not None and not dig(live, "metadata", "annotations", HOOK)
    operation = Operation(
        "run",
        hook.shown_key,
        hook.manifest["apiVersion"],
        live,
        hook.manifest,
        other_owner=owner_of(live) if live and is_foreign else None,
        deletes_live=live is not None and is_deleted,
    )
    return replace(operation, unchecked=await _dry_run(view, cluster, hook))


async def _dry_run(view: PlanView, cluster: Cluster, hook: Hook) -> Unchecked | None:
    """Earlier hooks and the chart's objects may bring what a hook needs, so its want of something is inconclusive."""
    if (api := cluster.discovery.find(hook.manifest["apiVersion"], hook.key.kind)) is None:
        return Unchecked(Obstacle.NEW_CRD if hook.api else Obstacle.UNKNOWN_KIND)
    try:
        await dry_run_create(cluster.client, api, hook.manifest, view.stack.manager)
    except ApiError as error:
        if errors.is_already_allocated(error):
            return None
        if unchecked := errors.inconclusive(error, writing=view.settings.writing):
            return unchecked
        if errors.namespace_is_missing(error):
            return Unchecked(Obstacle.NEW_NAMESPACE)
        is_denied = errors.is_denied_by_admission(error) and not errors.misses_dependency(error)
        if is_denied or errors.is_invalid(error) or errors.lacks_rights(error):
            faults = errors.explain(error, hook.shown_key, hook.manifest, lambda _: None).errors
            raise KubewrightError("; ".join(fault.message for fault in faults), subject=hook.shown_key) from None
        return Unchecked(Obstacle.UNKNOWN_DEPENDENCY)
    return None
