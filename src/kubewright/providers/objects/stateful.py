"""StatefulSets, which are replaced around their running Pods, and whose claims grow with their templates."""

from kubewright.graph.diff import Difference
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import FieldPath
from kubewright.graph.identity import key_of
from kubewright.graph.plan import Action, Change, FieldChange
from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.apis import CLAIMS, PODS
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.context import gather_all
from kubewright.providers.objects import claims, describing, lending, orphans, ownership
from kubewright.providers.objects.checking import Check
from kubewright.providers.objects.observing import existing

_IMMUTABLE = ("selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy", "revisionHistoryLimit")
_SIZE = "spec.resources.requests.storage"


class StatefulSetCheck(Check):
    _old: Manifest | None = None
    """The object whose Pods the new one takes up."""
    _growing: tuple[tuple[str, Json], ...] = ()
    """Claims by name, with their new sizes."""

    async def decide(self) -> Step:
        saved = orphans.saved(self.cluster, self.key) if self.previous else None
        if saved and (dig(self.live, "metadata", "uid") != saved["metadata"]["uid"] or self._is_going):
            self._old = saved
        step = await super().decide()
        if self._old and step.action != "replace":
            step.change.notes = ["a run was interrupted while replacing it; its Pods and claims are kept"]
            step.change.action = "create" if step.action == "create" else "update"
        if (before := self._old or self.live) and (step.action != "create" or self._old):
            unchecked = {"spec": before["spec"] | (self.form.get("spec") or {})}
            after = self.form if step.action in ("create", "replace") else step.preview or unchecked
            step.change.data_loss += claims.scaled_away(self.key, before, after)
        return step

    @property
    def _is_going(self) -> bool:
        return bool(dig(self.live, "metadata", "deletionTimestamp"))

    async def shape(self, live: Manifest | None) -> None:
        """What others set on the old object, such as its replicas or a restart's time, goes into the new one."""
        await super().shape(live or self._old)
        if self._old:
            if live is None:
                del self.form["metadata"]["uid"]
            self._declared = self.form
            self._loans = lending.beyond(self._old, self.form, {self.manager, *self.former})
            self.form = lending.including(self.form, self._old, self._loans.values())

    async def _replace(self, live: Manifest, causes: list[str], why: str = "cannot be changed") -> Step:
        keeps_pods = _selector(self.form) == _selector(live) and why == "cannot be changed"
        self._old = live if keeps_pods else None
        found = describing.compare_locally(live, self.form, self.manager)
        paths = [one.path for one in found if not claims.is_servers(one)]
        if causes == ["spec"]:  # The server does not say which.
            causes = [f"spec.{path[1]}" for path in paths if path[1:2] and path[1] in _IMMUTABLE] or causes
        step = await super()._replace(live, causes, why)
        old, new = claims.templates(live), claims.templates(self.form)
        left = old.keys() - new.keys() if keeps_pods else old
        step.change.data_loss += [f"its Pods' hold on the claims {name}" for name in sorted(left)]
        if keeps_pods:
            step.orphans = True
            step.change.notes.append("only the StatefulSet object is made again: its Pods and claims are kept")
            step.change.notes += _caveats(live, self.form, paths)
        await self._plan_growth(step, {name: (old[name], new[name]) for name in old if name in new})
        return step

    def _changed(self, live: Manifest, found: list[Difference], action: Action = "update") -> Step:
        return super()._changed(live, [one for one in found if not claims.is_servers(one)], action)

    async def _plan_growth(self, step: Step, pairs: dict[str, tuple[Manifest, Manifest]]) -> None:
        resized = {name: pair for name, pair in pairs.items() if claims.size(pair[0]) != claims.size(pair[1])}
        existing = (await self.client.list(CLAIMS, self.key.namespace)).items if resized else []
        for name, (old, new) in resized.items():
            for claim in (claim for claim in existing if claims.made_from(name, self.key, claim)):
                key, had, wanted = key_of(claim, self.key.cluster), claims.request(claim), claims.request(new)
                if claims.size(claim) > claims.size(new) < claims.size(old):
                    remedy = f"Keep {claims.request(old)}, or copy the data to a StatefulSet of another name."
                    raise KubewrightError(f"{key} cannot shrink from {had} to {wanted}", remedy=remedy)
                if claims.size(claim) < claims.size(new):
                    self._growing += ((key.name, wanted),)
                    step.extra.append(Change("update", key, "v1", [FieldChange(_SIZE, had, wanted)]))
        await self._grow(dry_run=True)

    async def _grow(self, *, dry_run: bool) -> None:
        async def grow(name: str, size: Json) -> None:
            patch = {"spec": {"resources": {"requests": {"storage": size}}}}
            try:
                await self.client.patch(CLAIMS, self.key.namespace, name, patch, manager=self.manager, dry_run=dry_run)
            except ApiError as error:
                remedy = "Only a bound claim whose StorageClass has `allowVolumeExpansion: true` can grow."
                message = f"its claim {name} cannot grow to {size}: {error.message}"
                raise KubewrightError(message, remedy=remedy, subject=self.key, source=self.resource.source) from None

        await gather_all(grow(*one) for one in self._growing)

    async def prepare(self, step: Step) -> None:
        """Claims grow first: until the template says so too, the next run takes the same way."""
        await self._grow(dry_run=False)
        if step.orphans:
            assert self._old
            # It may have been scaled since the plan.
            current = await self.client.get(self.api, self.key.namespace, self.key.name)
            if current and current["metadata"]["uid"] == self._old["metadata"]["uid"]:
                self._old = current
                await self.shape(None)
            self.cluster.vault.put(orphans.entry(self.key), self._old)
            await self.cluster.save_vault()

    async def finish(self, step: Step, live: Manifest) -> Manifest:
        if self._old:
            live = await ownership.rewrite(
                self.client,
                self.api,
                live,
                self.manager,
                lambda now: lending.handed_back(now, self._declared, self.manager, self._loans),
            )
            if _restarts_for_volumes(self._old, live):
                live = await self._restart_for_volumes(step, live)
        self.cluster.vault.drop(orphans.entry(self.key))
        return live

    async def _restart_for_volumes(self, step: Step, live: Manifest) -> Manifest:
        """The controller cannot add a volume to a Pod, and stops at the lowest ordinal that lacks one."""
        waiter, timeout, report = self.cluster.waiter, self.context.timeout(step), self.context.reporter(self.key)
        for ordinal in claims.ordinals(live):
            name = f"{self.key.name}-{ordinal}"
            pod = await self.client.get(PODS, self.key.namespace, name)
            if pod and claims.templates(live).keys() - {one["name"] for one in pod["spec"].get("volumes", ())}:
                report(f"restarting {name} for its new volume")
                if await self.client.delete(PODS, self.key.namespace, name, uid=pod["metadata"]["uid"]):
                    await waiter.gone(PODS, pod, timeout=timeout, report=report)
            pod = await existing(self.client, PODS, self.key.namespace, name, timeout)
            if pod is None:
                raise KubewrightError(f"its controller did not make the Pod {name} again")
            await waiter.ready(PODS, pod, timeout=timeout, report=report)
        return live


def _selector(stateful_set: Manifest) -> Manifest:
    return {name: part for name, part in (dig(stateful_set, "spec", "selector") or {}).items() if part}


def _restarts_for_volumes(old: Manifest, new: Manifest) -> bool:
    strategy = dig(new, "spec", "updateStrategy")
    held_back = dig(strategy, "type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition")
    return bool(claims.templates(new).keys() - claims.templates(old).keys()) and not held_back


def _caveats(live: Manifest, form: Manifest, changed: list[FieldPath]) -> list[str]:
    old, new, notes = claims.templates(live), claims.templates(form), []
    if _restarts_for_volumes(live, form):
        notes.append("its Pods restart one by one to get the new volume")
    elif new.keys() - old.keys():
        notes.append("delete its Pods, lowest ordinal first, to give them the new volume")
    if (dig(form, "spec", "serviceName") or "") != (dig(live, "spec", "serviceName") or ""):
        notes.append("running Pods keep their old DNS names until they restart")
    in_templates = (path for path in changed if path[:2] == ("spec", "volumeClaimTemplates") and path[3:])
    if any(path[-2:] != ("requests", "storage") for path in in_templates):
        notes.append("apart from its size, a changed template holds only for new claims")
    return notes
