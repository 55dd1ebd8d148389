"""A release's objects: how they stand in the cluster, and how a new render differs from the last."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from kubewright.graph.diff import Difference
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import JOB
from kubewright.graph.plan import Change
from kubewright.graph.secrets import Shape, secret_shapes
from kubewright.graph.values import Manifest, dig
from kubewright.helm.hooks import hooks_for, is_kept
from kubewright.helm.records import Stored
from kubewright.helm.rendering import Rendered
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects import describing, fields, forms
from kubewright.providers.objects.losses import find_losses
from kubewright.providers.objects.observing import read_live
from kubewright.providers.objects.surroundings import Surroundings
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict
from kubewright.state.document import Record

_HELMS = "app.kubernetes.io/managed-by=Helm"


class Contents:
    def __init__(self, context: Context, cluster: Cluster, namespace: str) -> None:
        self._context, self._cluster, self._namespace = context, cluster, namespace
        self._around = Surroundings(context)
        self.live: dict[Key, Manifest] = {}

    def keyed(self, objects: Iterable[Rendered], role: str = "resource") -> dict[Key, Manifest]:
        """In the form that is sent. Their Secrets' values are masked from now on."""
        manifests = [one.manifest for one in objects if one.role == role]
        self._context.secrets.learn(manifests)
        found = {}
        for manifest in manifests:
            key = key_of(manifest, self._cluster.name)
            api = self._cluster.api(manifest["apiVersion"], key.kind) or self._cluster.served(
                key, manifest["apiVersion"]
            )
            key = key._replace(namespace="" if api and not api.namespaced else key.namespace or self._namespace)
            found[key] = forms.tidy(
                key, manifest | {"metadata": manifest["metadata"] | {"namespace": key.namespace or None}}, None
            )
        return found

    def _api(self, key: Key, manifest: Manifest) -> Api | None:
        return self._cluster.served(key, manifest["apiVersion"])

    async def _read(self, objects: dict[Key, Manifest]) -> None:
        wanted = {key: (self._cluster, api) for key, manifest in objects.items() if (api := self._api(key, manifest))}
        self.live = await read_live(wanted, _HELMS)

    async def _change(self, key: Key, old: Manifest | None, new: Manifest | None) -> Change:
        live, version = self.live.get(key), (new or old or {})["apiVersion"]
        if new is None:
            return Change("forget" if live is None or is_kept(live) else "delete", key, version)
        if live is None:
            if old == new and key.group_kind == JOB and dig(new, "spec", "ttlSecondsAfterFinished") is not None:
                return Change("unchanged", key, version)
            return Change("create", key, version, notes=["it was deleted outside Helm"] if old else [])
        secret = self._secret_shapes(key, old, new, live)
        edits = describing.compare(old, new, new) if old else []
        drift = [
            one for one in await self._drift(key, old or new, live) if all(one.path != edit.path for edit in edits)
        ]
        diff = [edit.shown(secret) for edit in edits] + describing.attributed(drift, live, {"helm"}, secret)
        return Change("update" if diff else "unchanged", key, version, diff)

    def _secret_shapes(self, key: Key, *forms: Manifest | None) -> set[Shape]:
        if self._context.settings.show_secrets:
            return set()
        return secret_shapes(key.group_kind).union(*map(self._context.secrets.shapes_in, forms))

    async def _drift(self, key: Key, form: Manifest, live: Manifest) -> list[Difference]:
        """Where the live object is not as the form says. Only the server can tell that from its own rewording."""
        if not describing.compare_locally(live, form, ""):
            return []
        scaled = dig(live, "spec", "replicas") is not None and await self._around.has_autoscaler(key, live)
        form = forms.drop(form, [forms.REPLICAS] * scaled)
        forms.leave_bundles(key, form, live)
        found, api = describing.compare_locally(live, form, ""), self._api(key, form)
        with suppress(ApiError):
            if found and api:
                preview = await self._cluster.client.apply(api, form, manager="kubewright", force=True, dry_run=True)
                found = describing.compare(live, preview, form)
        rivals = {
            one["manager"]
            for one in fields.entries(live)
            if one["operation"] == "Apply" and not fields.is_deploy_tool(one)
        }
        for one in found if rivals and not self._context.settings.force_conflicts else ():
            for owner in rivals.intersection(fields.managers_of(live, one.path)):
                message = f"the field {one.shown(()).path} belongs to {owner}"
                raise KubewrightError(message, remedy="Pass --force-conflicts to take it.", subject=key)
        return found

    async def changes(self, old: dict[Key, Manifest], new: dict[Key, Manifest]) -> list[Change]:
        await self._read(old | new)
        lines = await gather_all(self._change(key, old.get(key), new.get(key)) for key in new | old)
        going = (line for line in lines if line.action == "delete")
        steps = [Step(line, Record(line.key, line.api_version), live=self.live[line.key]) for line in going]
        await find_losses(self._context, steps)
        return lines

    def hook_lines(self, objects: list[Rendered], *events: str) -> list[Change]:
        hooks = self.keyed(objects, "hook")
        keys = {id(hook): key for key, hook in hooks.items()}
        ordered = ((event, hook) for event in events for hook in hooks_for(event, hooks.values()))
        return [Change("run", keys[id(hook)]._replace(part=event), hook["apiVersion"]) for event, hook in ordered]

    async def _awaited(self, stored: Stored) -> list[tuple[Key, Api, Manifest]]:
        """As in Helm, Jobs do not count."""
        await self._read(self.keyed(stored.objects()))
        placed = ((key, self._api(key, live), live) for key, live in self.live.items() if key.group_kind != JOB)
        return [(key, api, live) for key, api, live in placed if api]

    async def verdict(self, stored: Stored) -> Verdict:
        objects = await self._awaited(stored)
        verdicts = await gather_all(self._cluster.waiter.check(api, live) for _, api, live in objects)
        paired = zip(objects, verdicts, strict=True)
        if reasons := [f"{key}: {one.reason}" for (key, _, _), one in paired if not isinstance(one, Ready)]:
            return (Broken if any(isinstance(one, Broken) for one in verdicts) else Pending)(describing.some(reasons))
        return Ready()

    async def ready(self, stored: Stored, timeout: float, report: Callable[[str], None]) -> None:
        async def wait(key: Key, api: Api, live: Manifest) -> None:
            try:
                await self._cluster.waiter.ready(api, live, timeout=timeout, report=lambda why: report(f"{key}: {why}"))
            except KubewrightError as error:
                raise KubewrightError(f"{key}: {error.message}", remedy=error.remedy) from None

        await gather_all(wait(*one) for one in await self._awaited(stored))
