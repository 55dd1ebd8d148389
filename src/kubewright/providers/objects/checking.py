"""Deciding what one object needs, and having the server check it by dry-run."""

import msgspec

from kubewright.graph import fieldpath
from kubewright.graph.diff import Difference
from kubewright.graph.errors import KubewrightError, Problems, raise_all
from kubewright.graph.kinds import JOB, NAMESPACE, SECRET, SERVICE, namespace_key
from kubewright.graph.plan import Action, FieldChange
from kubewright.graph.secrets import secret_shapes
from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Resource, Step, step_for
from kubewright.providers.cluster import PART_OF
from kubewright.providers.context import Context
from kubewright.providers.objects import adoption, describing, digests, edits, fields, forms, ownership, refusals
from kubewright.providers.objects.excuses import check_against_crd, check_elsewhere, excuse
from kubewright.providers.objects.lending import Leaf
from kubewright.providers.objects.surroundings import Surroundings, crd_key
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Broken


class Check:
    """One object that may need a write. It stays with its step, as the `detail`."""

    form: Manifest
    """What is sent."""

    def __init__(self, context: Context, around: Surroundings, resource: Resource, api: Api, live: Manifest | None):
        self.context, self.around, self.resource, self.api, self.live = context, around, resource, api, live
        self.key, self.record = resource.key, resource.record
        self.previous = context.journal.records.get(self.key)
        self.cluster = context.clusters[self.key.cluster]
        self.client, self.manager = self.cluster.client, context.stack.manager
        self.desired = ""
        self.adopting = False
        self.former: set[str] = set()
        """The managers that an adoption takes the place of."""
        self.force = False
        self.follows_crd = False
        self.follows_limit = False
        self.edits_in_the_way: set[Leaf] = set()
        self.in_removed_version = False

    async def decide(self) -> Step:
        try:
            await self._note_autoscaler()
            self._note_secrets()
            self.desired = digests.of_desired(self.cluster.vault, self.resource.body, self.record)
            if self.live is None or "deletionTimestamp" in self.live["metadata"]:
                return await self._create()
            return await self._update(self.live)
        except ApiError as error:
            raise Problems(refusals.explain(self.resource, error)) from None
        except KubewrightError as error:
            raise error.about(self.key, self.resource.source) from None

    async def shape(self, live: Manifest | None) -> None:
        """Work out the form that is sent, beside this live object."""
        has_null = b"null" in msgspec.json.encode(self.resource.body)
        schema = await self.around.schema(self.key, self.api) if has_null else None
        self.form = forms.tidy(self.key, self.resource.body, schema)
        forms.leave_bundles(self.key, self.form, live)
        if live:
            forms.keep_live_values(self.form, live, self.record.ignored, self.manager, *self.former)
            self.form["metadata"]["uid"] = live["metadata"]["uid"]
        forms.own_account_alias(self.key, self.form)
        if not self.record.data.get("borrowed"):
            self.form["metadata"].setdefault("labels", {})[PART_OF] = self.context.stack.applyset_id

    async def prepare(self, step: Step) -> None:
        """What a kind needs before its write."""

    async def finish(self, step: Step, live: Manifest) -> Manifest:
        """What a kind needs after its write."""
        return live

    async def _note_autoscaler(self) -> None:
        if self.live is None or forms.REPLICAS in self.record.ignored:
            return
        if dig(self.live, "spec", "replicas") is not None and await self.around.has_autoscaler(self.key, self.live):
            self.record.ignored += (forms.REPLICAS,)

    def _note_secrets(self) -> None:
        """State keeps where secrets stand, so that their old values stay masked once the program has new ones."""
        found = self.context.secrets.shapes_in(self.resource.body) if self.key.group_kind != SECRET else ()
        self.record.secret = tuple(sorted({*self.record.secret, *found}))

    @property
    def _as_declared_before(self) -> bool:
        return self.previous is not None and self.previous.desired == self.desired

    async def _create(self) -> Step:
        if self.key.group_kind == NAMESPACE and self.key.name == self.cluster.state_namespace:
            self.record.data["borrowed"] = True
        await self.shape(None)
        step = self._step("create")
        if self.live:
            step.change.unchecked = "an object of this name is still being deleted"
            return step
        if self.previous and self.previous.uid:
            step.change.notes.append("it was deleted outside kubewright")
        crd_is_coming = crd_key(self.api, self.key.cluster) in self.around.absent
        if crd_is_coming or self.cluster.discovery.find(self.api.api_version, self.api.kind) is None:
            step.change.unchecked = await check_against_crd(self)
            return step
        in_coming_namespace = namespace_key(self.key.namespace, self.key.cluster) in self.around.absent
        try:
            if in_coming_namespace:
                step.change.unchecked = await check_elsewhere(self)
            else:
                await self.client.apply(self.api, self.form, manager=self.manager, dry_run=True)
        except ApiError as error:
            step.change.unchecked = await excuse(self, error)
        return step

    async def _update(self, live: Manifest) -> Step:
        self._claim(live)
        await self.shape(live)
        try:
            preview = await self._preview_past_edits(live)
        except ApiError as error:
            if immutable := refusals.immutable_fields(self.key.group_kind, error):
                return await self._replace(live, immutable)
            self.in_removed_version = refusals.names_removed_version(error)
            found = describing.compare_locally(live, self.form, self.manager)
            step = self._changed(live, found)
            step.change.unchecked = await excuse(self, error)
            if not (step.change.diff or self.adopting or self.context.settings.writing):
                step.change.action, step.change.unchecked = "unchanged", None
            return step
        if preview["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"]:
            live = self.live = await self.client.get(self.api, self.key.namespace, self.key.name) or live
        found = describing.compare(live, preview, self.form)
        if triggers := self._replace_triggers(live, preview):
            return await self._replace(live, triggers, "asks for replacement when it changes")
        if self._stays_headless(live, preview):
            return await self._replace(live, ["spec.clusterIP"])
        if has_failed(self.resource, live):
            return await self._replace(live, [], "it failed, so it runs again")
        step = self._changed(live, found)
        step.preview = preview
        step.change.notes += describing.added_by_hand(preview, self.manager, self.former)
        if not step.change.diff and not self.adopting:
            same_fields = fields.owned_by(live, self.manager) == fields.owned_by(preview, self.manager)
            if ownership.label_of(live) == ownership.label_of(preview) and (same_fields or self._as_declared_before):
                step.change.action = "unchanged"
                digests.remember(self.cluster.vault, self.record, self.desired, live, self.manager)
            elif self.record.data.get("borrowed") and not self.previous and self._may_adopt:
                step.change.action = "adopt"
                step.change.notes.append("it was there before, so the stack will never delete it")
            else:
                step.change.notes.append("no value changes, only which fields the stack owns")
        return step

    @property
    def _may_adopt(self) -> bool:
        return bool(self.context.settings.adopt or self.resource.options.adopt)

    def _claim(self, live: Manifest) -> None:
        stack = self.context.stack
        if self.key.group_kind == NAMESPACE and ownership.label_of(live) != stack.applyset_id:
            made_here = self.previous and self.previous.uid and not self.previous.data.get("borrowed")
            if not (made_here and ownership.is_ours(live, self.previous, stack)):
                self.record.data["borrowed"] = True
        elif not ownership.is_ours(live, self.previous, stack):
            if not self._may_adopt:
                raise ownership.not_ours(live)
            self.adopting, self.former = True, ownership.former_owners(live, self.manager)
            self.around.leavers.expect(self.key, live)
        if not self.adopting:
            self.record.uid = live["metadata"]["uid"]

    def _stays_headless(self, live: Manifest, preview: Manifest) -> bool:
        """The server keeps a `clusterIP: None` that an apply drops, and says nothing."""
        dropped = self.key.group_kind == SERVICE and not dig(self.form, "spec", "clusterIP")
        declared_before = dropped and self.manager in fields.managers_of(live, ("spec", "clusterIP"))
        return declared_before and dig(preview, "spec", "clusterIP") == "None"

    async def _preview_past_edits(self, live: Manifest) -> Manifest:
        try:
            return await self._preview(live)
        except ApiError as error:
            taken = edits.in_the_way(live, error)
            if not taken or refusals.immutable_fields(self.key.group_kind, error):
                raise
        after = edits.applied_without(live, self.form, taken, {self.manager, *self.former})
        preview = await adoption.tried(self.client, self.api, live, after, self.manager)
        preview["metadata"]["managedFields"] = edits.handed_over(live, taken, self.manager)
        self.edits_in_the_way, self.force = taken, True
        return preview

    async def _preview(self, live: Manifest) -> Manifest:
        """Fields that others took by an update are taken back; those that others apply stop the plan."""
        rivals = {entry["manager"] for entry in fields.entries(live) if entry["operation"] == "Apply"} - {self.manager}
        rivals -= self.former
        self.force = not rivals or self.context.settings.force_conflicts or bool(self.resource.options.force_conflicts)
        form = self.form
        try:
            preview = await self.client.apply(self.api, form, manager=self.manager, force=self.force, dry_run=True)
        except ApiError as error:
            if self.former and error.status == 422 and not refusals.immutable_fields(self.key.group_kind, error):
                return await adoption.preview_unmerged(
                    self.client, self.api, live, self.form, self.former, self.manager
                )
            if not (conflicts := refusals.conflicts(error)):
                raise
            remedy = "Leave the field out, or pass --force-conflicts to take it."
            held = [f"the field {field} belongs to {owner}" for field, owner in conflicts if owner in rivals]
            raise_all([KubewrightError(message, remedy=remedy) for message in held])
            self.force = True
            preview = await self.client.apply(self.api, form, manager=self.manager, force=True, dry_run=True)
        if self.adopting:
            preview = await adoption.preview(self.client, self.api, preview, form, self.former, self.manager)
        return preview

    def _replace_triggers(self, live: Manifest, preview: Manifest) -> list[str]:
        def values(of: Manifest, text: str) -> list[object]:
            return [value for _, value in fieldpath.find(describing.comparable(of), fieldpath.parse(text))]

        return [
            text for text in self.resource.options.replace_on_changes if values(live, text) != values(preview, text)
        ]

    async def _replace(self, live: Manifest, causes: list[str], why: str = "cannot be changed") -> Step:
        """Only once the server has shown that it would accept the new object."""
        await self.shape(None)
        found = describing.compare_locally(live, self.form, self.manager)
        step = self._changed(live, found, "replace")
        paths = [fieldpath.spell(difference.path) for difference in found]
        # For some kinds the server blames all of `spec`.
        named = [path for path in paths if path.startswith("spec")] if causes == ["spec"] else []
        step.change.notes.append(f"{describing.some(named or dict.fromkeys(causes))} {why}" if causes else why)
        try:
            await self.client.create(self.api, self.form, manager=self.manager, dry_run=True)
        except ApiError as error:
            held_by_itself = error.causes and all("already allocated" in cause.message for cause in error.causes)
            if error.reason != "AlreadyExists" and not held_by_itself:
                raise
        return step

    def _step(self, action: Action) -> Step:
        step = step_for(action, self.resource, self.live)
        step.detail = self
        return step

    def _changed(self, live: Manifest, found: list[Difference], action: Action = "update") -> Step:
        step = self._step("adopt" if self.adopting and action == "update" else action)
        owners = {self.manager, *self.former}
        shapes = {*self.record.secret, *(self.previous.secret if self.previous else ())}
        shapes |= self.context.secrets.shapes_in(describing.comparable(live)) | secret_shapes(self.key.group_kind)
        step.change.diff = describing.attributed(
            found, live, owners, () if self.context.settings.show_secrets else shapes
        )
        if self.previous and self.previous.api_version != self.record.api_version:
            step.change.diff.insert(0, FieldChange("apiVersion", self.previous.api_version, self.record.api_version))
        if self.adopting:
            step.change.notes.append(f"taken over from {ownership.owner_of(live)}")
        elif found and self._as_declared_before and not any(field.drift for field in step.change.diff):
            step.change.notes.append("it was changed outside kubewright")
        return step


def has_failed(resource: Resource, live: Manifest) -> bool:
    """A failed Job runs again."""
    return resource.key.group_kind == JOB and not resource.record.skip_await and isinstance(assess(live), Broken)
