"""The provider of Helm releases."""

import asyncio

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.events import Notice
from kubewright.graph.identity import Key
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import JOB, Phase
from kubewright.graph.plan import Action, Change
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Manifest, dig
from kubewright.helm import operations, records
from kubewright.helm.charts import locate
from kubewright.helm.hooks import hooks_for
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.records import Stored
from kubewright.helm.rendering import Job, post_render, refuse_secret_arguments, render
from kubewright.helm.view import View
from kubewright.kube.discovery import Api
from kubewright.manifest.writing import to_json
from kubewright.providers.base import Observed, Provider, Resource, Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import gather_all
from kubewright.providers.hooks.running import TIMEOUT
from kubewright.providers.objects import ownership
from kubewright.providers.objects.describing import some
from kubewright.providers.objects.losses import find_losses
from kubewright.providers.release.contents import Contents
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict
from kubewright.state.document import Record

STACK_LABEL, INPUTS_LABEL = "kubewright.dev/stack", "kubewright.dev/inputs"
"""On Helm's own record, so that they are true whenever a run is killed."""


class _Work(Struct):
    job: Job
    inputs: ReleaseInputs
    stored: Stored | None
    fingerprint: str
    only_drift: bool = False


class Releases(Provider):
    def identify(self, name: str, inputs: Manifest, cluster: Cluster | None) -> tuple[Key, str]:
        assert cluster
        given = typed(inputs, ReleaseInputs)
        return Key("helm.sh", "Release", given.namespace, given.release_name(name), cluster.name), "helm.sh/v3"

    def phase(self, record: Record) -> Phase:
        return Phase.WORKLOAD

    async def plan(self, resources: list[Resource]) -> list[Step]:
        async def plan(resource: Resource) -> Step:
            try:
                return await self._plan(resource)
            except KubewrightError as error:
                raise error.about(resource.key, resource.source) from None

        return await gather_all(map(plan, resources))

    async def _plan(self, resource: Resource) -> Step:
        context, key = self.context, resource.key
        previous, cluster = context.journal.records.get(key), context.clusters[key.cluster]
        work = await self._prepare(resource, cluster)
        stored, contents = work.stored, Contents(context, cluster, key.namespace)
        adopting = stored is not None and not self._is_ours(stored, previous)
        if adopting and not self._may_adopt(resource):
            raise KubewrightError("Helm has a release of this name already", remedy="Pass --adopt to take it over.")
        if stored and previous:  # The values that were secret stay so, whatever they are now.
            hidden = [shape for shape in previous.secret if shape[:1] == ("values",)]
            texts = strings_in({"values": stored.config})
            context.secrets.add([text for shape, text in texts if any(shape[: len(one)] == one for one in hidden)])
        old = contents.keyed(stored.objects()) if stored else {}
        revision = previous and previous.data.get("revision")
        as_applied = (
            stored and stored.labels.get(INPUTS_LABEL) == work.fingerprint and revision in (None, stored.revision)
        )
        if stored and as_applied and stored.status == "deployed" and not adopting:
            lines, work.only_drift = await contents.changes(old, old), True
            action: Action = "update" if any(line.action != "unchanged" for line in lines) else "unchanged"
        else:
            action = "adopt" if adopting else "update" if stored else "create"
            lines = await self._rendered_changes(resource, work, contents, old)
        step = step_for(action, resource, _live(resource.body, stored))
        step.extra, step.detail = lines, work
        if stored and stored.status != "deployed":
            step.change.notes.append(f"its revision {stored.revision} is {stored.status}, and a new one follows it")
        elif stored and revision not in (None, stored.revision):
            step.change.notes.append(f"Helm made revision {stored.revision} outside kubewright")
        if action == "unchanged":
            _remember(step, stored)
        await self._find_losses(contents, lines)
        return step

    async def _prepare(self, resource: Resource, cluster: Cluster) -> _Work:
        context, key, inputs = self.context, resource.key, typed(resource.body, ReleaseInputs)
        context.secrets.add(inputs.repository_opts.password)
        refuse_secret_arguments(inputs, context.secrets)
        chart, stored = await asyncio.gather(
            locate(inputs, context.directory, lambda text: context.emit(Notice(text, True))),
            records.latest(cluster.client, key.namespace, key.name),
        )
        values = inputs.merged_values(
            context.directory, stored.config if stored and inputs.reuse_values and not inputs.reset_values else None
        )
        job = Job(chart, key.name, key.namespace, values, inputs.set, inputs.skip_crds)
        resource.record.skip_await |= bool(inputs.skip_await)
        return _Work(
            job,
            inputs,
            stored,
            cluster.vault.digest(job.fingerprint() + to_json([inputs.renderer, inputs.description])),
        )

    def _is_ours(self, stored: Stored, record: Record | None) -> bool:
        mark = stored.labels.get(STACK_LABEL)
        return mark == self.context.stack.applyset_id or bool(mark is None and record and record.uid)

    def _may_adopt(self, resource: Resource) -> bool:
        return bool(self.context.settings.adopt or resource.options.adopt)

    async def _rendered_changes(
        self, resource: Resource, work: _Work, contents: Contents, old: dict[Key, Manifest]
    ) -> list[Change]:
        context, key, inputs = self.context, resource.key, work.inputs
        cluster = context.clusters[key.cluster]
        view = View(cluster.client, [*cluster.discovery.apis, *cluster.promised.values()])
        if inputs.lint:
            await operations.lint(work.job)
        objects = await post_render(
            await render(work.job, view, upgrade=bool(work.stored)), inputs.renderer, context.directory
        )
        lines = await contents.changes(old, contents.keyed(objects))
        errors = []
        for taken in (line.key for line in lines if line.key in contents.live and line.key not in old):
            live = contents.live[taken]
            if taken in context.journal.records:
                remedy = "Take it out of the program, and out of state with `kubewright state forget`."
                errors.append(KubewrightError("it is an object of this stack", remedy=remedy, subject=taken))
            elif dig(live, "metadata", "annotations", "meta.helm.sh/release-name") != key.name and not self._may_adopt(
                resource
            ):
                errors.append(ownership.not_ours(live).about(taken))
        raise_all(errors)
        verb, hooks = "upgrade" if work.stored else "install", contents.keyed(objects, "hook")
        for event in (f"pre-{verb}", f"post-{verb}") if self._runs_hooks(inputs) else ():
            lines += _hook_lines(event, hooks)
        return lines

    def _runs_hooks(self, inputs: ReleaseInputs) -> bool:
        return self.context.settings.hooks and not inputs.disable_webhooks

    async def _find_losses(self, contents: Contents, lines: list[Change]) -> None:
        going = (line for line in lines if line.action == "delete")
        await find_losses(
            self.context,
            [Step(line, Record(line.key, line.api_version), live=contents.live[line.key]) for line in going],
        )

    async def apply(self, step: Step) -> None:
        assert step.resource
        work: _Work = step.detail
        context, key, stored = self.context, step.key, work.stored
        cluster = context.clusters[key.cluster]
        flags = self._waiting(step, context.settings.wait, work.inputs.timeout)
        if key.namespace == cluster.state_namespace:
            await cluster.prepare()
        if stored and stored.status in records.UNFINISHED:
            await records.mark_failed(cluster.client, stored)
        try:
            if stored and work.only_drift:
                await operations.reapply(cluster.client, stored, flags)
            else:
                labels = f"{STACK_LABEL}={context.stack.applyset_id},{INPUTS_LABEL}={work.fingerprint}"
                flags |= {
                    "labels": labels,
                    "no-hooks": not self._runs_hooks(work.inputs),
                    "take-ownership": self._may_adopt(step.resource),
                }
                await operations.upgrade(cluster.client, work.job, work.inputs, stored, flags, context.directory)
        except KubewrightError as error:
            verdict = await self._verdict(cluster, await records.latest(cluster.client, key.namespace, key.name))
            error.message += "" if isinstance(verdict, Ready) or work.inputs.atomic else f"\n{verdict.reason}"
            raise
        stored = await records.latest(cluster.client, key.namespace, key.name)
        step.live = _live(step.resource.body, stored)
        _remember(step, stored)
        cluster.discovery = await cluster.client.discover(refresh=True)

    def _waiting(self, step: Step, wait: bool, timeout: float | None = None) -> dict[str, object]:
        return {
            "wait": wait and not step.record.skip_await,
            "timeout": f"{self.context.timeout(step, timeout or TIMEOUT):f}s",
        }

    async def ready(self, step: Step) -> str | None:
        if step.applied and self.context.settings.wait:  # Helm has waited.
            return None
        cluster, key = self.context.clusters[step.key.cluster], step.key
        stored = (
            step.detail.stored
            if step.detail and not step.applied
            else await records.latest(cluster.client, key.namespace, key.name)
        )
        timeout, report = self.context.timeout(step, TIMEOUT), self.context.reporter(key)

        async def wait(one: Key, api: Api, live: Manifest) -> None:
            try:
                await cluster.waiter.ready(api, live, timeout=timeout, report=lambda reason: report(f"{one}: {reason}"))
            except KubewrightError as error:
                raise KubewrightError(f"{one}: {error.message}", remedy=error.remedy) from None

        await gather_all(wait(*one) for one in await self._awaited(cluster, stored))
        return None

    async def _awaited(self, cluster: Cluster, stored: Stored | None) -> list[tuple[Key, Api, Manifest]]:
        """As Helm does unless asked, it does not wait for Jobs."""
        if stored is None:
            return []
        contents = Contents(self.context, cluster, stored.release["namespace"])
        await contents.read(contents.keyed(stored.objects()))
        return [
            (key, api, live)
            for key, live in contents.live.items()
            if key.group_kind != JOB and (api := contents.api(key, live))
        ]

    async def _verdict(self, cluster: Cluster, stored: Stored | None) -> Verdict:
        objects = await self._awaited(cluster, stored)
        verdicts = await gather_all(cluster.waiter.check(api, live) for _, api, live in objects)
        reasons = [
            f"{key}: {one.reason}"
            for (key, _, _), one in zip(objects, verdicts, strict=True)
            if not isinstance(one, Ready)
        ]
        return (
            (Broken if any(isinstance(one, Broken) for one in verdicts) else Pending)(some(reasons))
            if reasons
            else Ready()
        )

    async def observe(self, wanted: list[Record]) -> list[Observed]:
        async def observed(record: Record) -> Observed:
            key, cluster = record.key, await self.context.clusters.recorded(record.key.cluster)
            if (stored := await records.latest(cluster.client, key.namespace, key.name)) is None:
                return Observed(record, None, Broken("Helm has no such release"), "uninstalled" if record.uid else None)
            contents = Contents(self.context, cluster, key.namespace)
            objects = contents.keyed(stored.objects())
            drifted = [line.key for line in await contents.changes(objects, objects) if line.action != "unchanged"]
            moved = (
                f"Helm made revision {stored.revision}"
                if record.data.get("revision") not in (None, stored.revision)
                else None
            )
            verdict = (
                await self._verdict(cluster, stored)
                if stored.status == "deployed"
                else Broken(f"it is {stored.status}")
            )
            return Observed(record, _live({}, stored), verdict, f"changed: {some(drifted)}" if drifted else moved)

        return await gather_all(map(observed, wanted))

    async def plan_removal(self, wanted: list[Record]) -> list[Step]:
        return await gather_all(map(self._plan_removal, wanted))

    async def _plan_removal(self, record: Record) -> Step:
        context, key = self.context, record.key
        cluster = await context.clusters.recorded(key.cluster)
        if (stored := await records.latest(cluster.client, key.namespace, key.name)) is None:
            return step_for("forget", record, note="it is gone already")
        if not self._is_ours(stored, record):
            return step_for("forget", record, note="it is not this stack's")
        contents = Contents(context, cluster, key.namespace)
        objects = contents.keyed(stored.objects())
        step = step_for("delete", record)
        # Uninstalling would delete what another part of the program has taken over.
        step.detail = any(line.key in objects for other in context.steps.values() for line in other.lines)
        if step.detail:
            step.change.notes.append("only Helm's record of it, since its objects are in the program")
            return step
        step.extra = await contents.changes(objects, {})
        await self._find_losses(contents, step.extra)
        for event in ("pre-delete", "post-delete") if context.settings.hooks and not record.data.get("noHooks") else ():
            step.extra += _hook_lines(event, contents.keyed(stored.hooks(), "hook"))
        return step

    async def remove(self, step: Step, *, wait: bool) -> None:
        client, key = self.context.clusters[step.key.cluster].client, step.key
        if step.detail:
            return await records.retire(client, key.namespace, key.name)
        no_hooks = not self.context.settings.hooks or bool(step.record.data.get("noHooks"))
        return await operations.uninstall(
            client, key.namespace, key.name, self._waiting(step, wait) | {"no-hooks": no_hooks}
        )


def _hook_lines(event: str, hooks: dict[Key, Manifest]) -> list[Change]:
    keys = {id(hook): key for key, hook in hooks.items()}
    return [
        Change("run", keys[id(hook)]._replace(part=event), hook["apiVersion"])
        for hook in hooks_for(event, hooks.values())
    ]


def _live(inputs: Manifest, stored: Stored | None) -> Manifest | None:
    return inputs | {"status": stored.summary()} if stored else None


def _remember(step: Step, stored: Stored | None) -> None:
    if stored:
        step.record.uid = str(dig(stored.release, "info", "first_deployed"))
        step.record.data = {"revision": stored.revision} | (
            {"noHooks": True} if step.detail.inputs.disable_webhooks else {}
        )


PROVIDER = Releases
