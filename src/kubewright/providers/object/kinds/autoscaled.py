"""Workloads whose replicas belong to an autoscaler, which is known by the object that targets the workload."""

import asyncio
from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from kubewright.cluster.reads import list_if_allowed
from kubewright.contracts.steps import Resource, Step
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key, group_of, key_of
from kubewright.graph.kinds import AUTOSCALER
from kubewright.graph.values import Manifest, dig
from kubewright.ssa import managers
from kubewright.ssa.ignored import REPLICAS
from kubewright.tools.tasks import gather_all

P = TypeVar("P")

_KINDS = (
    AUTOSCALER,
    ("keda.sh", "ScaledObject"),
    ("autoscaling.internal.knative.dev", "PodAutoscaler"),
    ("datadoghq.com", "WatermarkPodAutoscaler"),
)
"""Each of these names its workload in `spec.scaleTargetRef`."""


class Scaling(Struct, frozen=True):
    """Who scales a workload once the run is done."""

    is_automatic: bool = False
    is_stopped: bool = False
    """It has no replicas, and its autoscaler does not scale up from zero."""
    leaving: tuple[Key, ...] = ()
    """Its autoscalers that the run deletes. Until they are gone, they would undo the declared replicas."""
    retargeted: tuple[Key, ...] = ()
    """Those that the run points at another workload."""


def ignoring_replicas(resource: Resource) -> Resource:
    if REPLICAS in resource.record.ignored:
        return resource
    return replace(resource, record=replace(resource.record, ignored=(*resource.record.ignored, REPLICAS)))


def after_autoscalers(step: Step[P], scaling: Scaling) -> Step[P]:
    """Write the workload only once the autoscalers that it loses have let go of it."""
    if step.action == "unchanged":
        return step
    notes = (f"{key} is deleted first, so that it does not scale it again" for key in scaling.leaving)
    step = step.with_own(step.own.with_notes(*notes))
    return replace(step, displaces=(*step.displaces, *scaling.leaving), after=(*step.after, *scaling.retargeted))


def _scale_target(key: Key, autoscaler: Manifest) -> Key:
    version, kind, name = (dig(autoscaler, "spec", "scaleTargetRef", field) for field in ("apiVersion", "kind", "name"))
    kind = str(kind or "Deployment")
    group = "" if kind == "ReplicationController" else group_of(str(version), kind) or "apps"
    return Key(group, kind, key.namespace, str(name), key.cluster)


def _scales_from_zero(key: Key, autoscaler: Manifest) -> bool:
    return key.group_kind != AUTOSCALER or dig(autoscaler, "spec", "minReplicas") == 0 or bool(_owners(key, autoscaler))


def _owners(key: Key, autoscaler: Manifest) -> list[Key]:
    references = dig(autoscaler, "metadata", "ownerReferences") or ()
    return [
        Key(group_of(owner["apiVersion"], owner["kind"]), owner["kind"], key.namespace, owner["name"], key.cluster)
        for owner in references
    ]


def _was_scaled_by_controller(live: Manifest) -> bool:
    return any(
        entry.get("subresource") == "scale" and not managers.is_person(entry.get("manager", ""))
        for entry in managers.entries(live)
    )


class Autoscalers:
    """Lists each namespace's autoscalers at most once."""

    def __init__(self, view: PlanView) -> None:
        self._view = view
        self._declared: dict[Key, dict[Key, Manifest]] = {}
        for key, resource in view.desired.items():
            if key.group_kind in _KINDS and not key.part:
                self._declared.setdefault(_scale_target(key, resource.body), {})[key] = resource.body
        self._live: dict[tuple[str, str], asyncio.Future[dict[Key, Manifest] | None]] = {}

    def is_declared_for(self, key: Key) -> bool:
        return key in self._declared

    async def list_beside(self, workloads: Iterable[Key]) -> None:
        """Read the autoscalers that `scaling` is going to need for these workloads."""
        await gather_all(self._in_namespace_of(key) for key in workloads if not self.is_declared_for(key))

    async def is_autoscaled(self, key: Key, live: Manifest | None) -> bool:
        return (await self.scaling(key, live)).is_automatic

    async def scaling(self, key: Key, live: Manifest | None) -> Scaling:
        view, staying = self._view, self._declared.get(key, {})
        if live is None or (replicas := dig(live, "spec", "replicas")) is None:
            return Scaling(bool(staying))
        if staying and replicas != 0:
            return Scaling(True)
        if (found := await self._in_namespace_of(key)) is None and not staying:
            return Scaling(_was_scaled_by_controller(live))
        current = {other: body for other, body in (found or {}).items() if _scale_target(other, body) == key}
        staying = staying | {
            other: body
            for other, body in current.items()
            # KEDA's own HorizontalPodAutoscaler follows the ScaledObject that owns it.
            if not (other in view.desired or other in view.leaving or current.keys() & _owners(other, body))
        }
        if staying:
            return Scaling(True, replicas == 0 and not any(_scales_from_zero(*scaler) for scaler in staying.items()))
        leaving = tuple(other for other in current if other in view.leaving)
        return Scaling(leaving=leaving, retargeted=tuple(other for other in current if other in view.desired))

    async def _in_namespace_of(self, key: Key) -> dict[Key, Manifest] | None:
        place = key.cluster, key.namespace
        if place not in self._live:
            self._live[place] = asyncio.ensure_future(self._list(key))
        return await self._live[place]

    async def _list(self, key: Key) -> dict[Key, Manifest] | None:
        """None if the user may not list HorizontalPodAutoscalers."""
        cluster = self._view.cluster(key)
        apis = [api for kind in _KINDS if (api := cluster.discovery.preferred(*kind))]
        lists = await gather_all(list_if_allowed(cluster.client, api, [key.namespace]) for api in apis)
        if lists[:1] == [None]:
            return None
        return {key_of(item, key.cluster): item for item in chain.from_iterable(filter(None, lists))}
