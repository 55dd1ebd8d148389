"""Deciding what one release needs."""

import asyncio
from contextlib import suppress

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import namespace_key
from kubewright.graph.plan import Action, Change
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Manifest, dig
from kubewright.helm import operations, records
from kubewright.helm.charts import locate
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.records import INPUTS_LABEL, STACK_LABEL, Stored
from kubewright.helm.rendering import Job, post_render, render
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.errors import ApiError
from kubewright.manifest.writing import to_json
from kubewright.providers.base import Resource, Step, step_for
from kubewright.providers.charts import view_of
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects import ownership
from kubewright.providers.objects.trying import try_creating
from kubewright.providers.release.contents import Contents
from kubewright.providers.release.strays import Strays
from kubewright.state.document import Record
from kubewright.state.store import Stack


def is_ours(stored: Stored, record: Record | None, stack: Stack) -> bool:
    mark = stored.labels.get(STACK_LABEL)
    return mark == stack.applyset_id or bool(mark is None and record and record.uid)


def outside_change(stored: Stored, record: Record | None) -> str | None:
    """A record has no revision while a run is under way, or after one that was killed."""
    if record and record.data.get("revision", stored.revision) != stored.revision:
        return f"Helm made revision {stored.revision} outside kubewright"
    return None


class Planning:
    """It stays with its step, as the `detail`."""

    job: Job
    stored: Stored | None
    fingerprint: str

    def __init__(self, context: Context, resource: Resource) -> None:
        self._context, self._resource, self._key = context, resource, resource.key
        self._cluster = context.clusters[resource.key.cluster]
        self._previous = context.journal.records.get(resource.key)
        self._contents = Contents(context, self._cluster, resource.key.namespace)
        self.inputs = typed(resource.body, ReleaseInputs)
        self.may_adopt = bool(context.settings.adopt or resource.options.adopt)
        self.runs_hooks = context.settings.hooks and not self.inputs.disable_webhooks
        self.only_drift = False
        self.strays = Strays(context, resource.key)

    async def decide(self) -> Step:
        try:
            await self._prepare()
            return await self._step()
        except KubewrightError as error:
            raise error.about(self._key, self._resource.source) from None

    async def _prepare(self) -> None:
        context, key, inputs = self._context, self._key, self.inputs
        inputs.guard_secrets(context.secrets)
        chart, self.stored = await asyncio.gather(
            locate(inputs, context.directory, context.warn),
            records.latest(self._cluster.client, key.namespace, key.name),
        )
        earlier = self.stored.config if self.stored else {}
        values = inputs.merged_values(
            context.directory, earlier if inputs.reuse_values and not inputs.reset_values else {}
        )
        self.job = Job(chart, key.name, key.namespace, values, inputs.set, inputs.skip_crds)
        self.fingerprint = self._cluster.vault.digest(
            self.job.fingerprint() + to_json([inputs.renderer, inputs.description])
        )
        self._resource.record.skip_await |= bool(inputs.skip_await)
        # The values that were secret stay so, whatever they are now.
        hidden = self._previous.secret if self._previous else ()
        texts = strings_in({"values": earlier})
        context.secrets.add([text for shape, text in texts if any(shape[: len(one)] == one for one in hidden)])

    async def _step(self) -> Step:
        stored, contents = self.stored, self._contents
        old = contents.keyed(stored.objects()) if stored else {}
        action: Action = "create"
        note = ""
        if stored:
            action = "update" if is_ours(stored, self._previous, self._context.stack) else "adopt"
            if action == "adopt" and not self.may_adopt:
                raise KubewrightError("Helm has a release of this name already", remedy="Pass --adopt to take it over.")
            stuck = f"its revision {stored.revision} is {stored.status}, and a new one follows it"
            note = stuck if stored.status != "deployed" else outside_change(stored, self._previous) or ""
            self.only_drift = action == "update" and not note and stored.labels.get(INPUTS_LABEL) == self.fingerprint
        elif not self.inputs.create_namespace:
            await self._need_namespace()
        lines = await contents.changes(old, old) if self.only_drift else await self._rendered_changes(old)
        lines += await self.strays.plan(lines) if stored else []
        if self.only_drift and all(line.action == "unchanged" for line in lines):
            action = "unchanged"
        step = step_for(action, self._resource, note=note)
        step.extra, step.detail = lines, self
        if action == "unchanged":
            self.remember(step)
        return step

    def remember(self, step: Step) -> None:
        """Bring the step up to date with `stored`."""
        if self.stored:
            step.live = self._resource.body | {"status": self.stored.summary()}
            step.record.uid = str(dig(self.stored.release, "info", "first_deployed"))
            step.record.data = {"revision": self.stored.revision, "hooks": not self.inputs.disable_webhooks}

    async def _need_namespace(self) -> None:
        with suppress(ApiError):
            if await self._cluster.client.get(NAMESPACES, "", self._key.namespace) is None:
                key = namespace_key(self._key.namespace, self._key.cluster)
                self._context.missing_namespaces.setdefault(key, self._resource)

    async def _rendered_changes(self, old: dict[Key, Manifest]) -> list[Change]:
        cluster, contents, inputs = self._cluster, self._contents, self.inputs
        if inputs.lint:
            await operations.lint(self.job)
        view = view_of(self._context, cluster)
        objects = await render(self.job, view, upgrade=bool(self.stored))
        self._context.secrets.learn(view.found)
        objects = await post_render(objects, inputs.renderer, self._context.directory)
        new = contents.keyed(objects)
        lines = await contents.changes(old, new)
        raise_all([error for key in new if key not in old and (error := self._why_not_take(key))])
        written = [
            line for line in lines if line.action in ("create", "update") and not inputs.disable_openapi_validation
        ]
        await gather_all(try_creating(self._context, line, new[line.key]) for line in written)
        verb = "upgrade" if self.stored else "install"
        return lines + (contents.hook_lines(objects, f"pre-{verb}", f"post-{verb}") if self.runs_hooks else [])

    def _why_not_take(self, key: Key) -> KubewrightError | None:
        if (live := self._contents.live.get(key)) is None:
            return None
        if key in self._context.journal.records:
            remedy = "Take it out of the program, and out of state with `kubewright state forget`."
            return KubewrightError("it is an object of this stack", remedy=remedy, subject=key)
        is_its_own = dig(live, "metadata", "annotations", "meta.helm.sh/release-name") == self._key.name
        return None if is_its_own or self.may_adopt else ownership.not_ours(live).about(key)
