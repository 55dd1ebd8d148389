"""Keeps generated values in the vault, and says when one would be lost.

A record's `uid` is the `id` of the value that state knows to be in the vault. While a new value is being stored,
`desired` is that one's.
"""

from collections.abc import Iterator, Set
from typing import ClassVar

from msgspec.structs import replace

from kubewright.contracts.generator import Generator
from kubewright.contracts.provider import Outcomes
from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, Undo, own_operation, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.diff import differences
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest
from kubewright.manifest.serializer import to_json
from kubewright.providers.generated import entries
from kubewright.providers.generated.certificate import Certificate
from kubewright.providers.generated.choice import choose
from kubewright.providers.generated.entries import Entry
from kubewright.providers.generated.password import Password
from kubewright.providers.generated.recipe import Recipe
from kubewright.readiness.verdict import Broken, Unconfirmed
from kubewright.state.document import Record
from kubewright.state.vault import Vault

_GROUP = "kubewright.dev"
_Step = Step[Manifest | None]


class GeneratedValues(Generator[Manifest | None]):
    """A step's payload is the body that the vault holds before it."""

    recipe: ClassVar[type[Recipe]]

    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        return Key(_GROUP, self.recipe.kind, "", name, cluster), f"{_GROUP}/v1"

    def phase(self, record: Record) -> Phase:
        return Phase.SCOPE

    def with_value(self, resource: Resource, view: PlanView, *, may_change: bool) -> Resource:
        key, vault = resource.key, view.cluster(resource.key).vault
        recipe, entry = self.recipe(key.name, resource.body), self._read(view, vault, key)
        if not may_change or _is_out_of_reach(view, key):
            body = entry.current if entry else {}
        else:
            former = (self._read(view, vault, key._replace(name=name)) for name in _former_names(recipe))
            body = choose(recipe, entry or next(filter(None, former), None), resource.options.ignore_changes)
            # A run that plans more than once must come to the same new value each time.
            body = view.cluster(key).drawn.setdefault((key, to_json([resource.body, entry])), body)
        secret_inputs = {shape[0] for shape in resource.record.secret if shape}
        secret = self.recipe.secret_outputs(body, secret_inputs) if body else []
        if body.get("rotation") is not None and resource.body.get("rotation") is None:
            secret_inputs.add("rotation")  # It is from an earlier program, which may have kept it secret.
        if body:
            self._classify(view, body, secret_inputs)
        shapes = tuple((name,) for name in sorted({*secret, *(secret_inputs & body.keys())}))
        return replace(resource, body=body, record=replace(resource.record, secret=shapes))

    def is_usable(self, resource: Resource, *, is_stored: bool) -> bool:
        """Each plan draws another value, so an object that is named after a new one cannot be planned yet."""
        return bool(resource.body) and (is_stored or not self.recipe.may_name_objects(resource.body))

    def value_of(self, resource: Resource) -> str | None:
        return resource.body.get(self.recipe.value_name)

    def stand_in(self, name: str, inputs: Manifest) -> Manifest:
        recipe = self.recipe(name, inputs)
        return recipe.settings | recipe.stand_in() | {"id": name.encode().hex().ljust(32, "0")[:32]}

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[Manifest | None]:
        outcomes: list[_Step | KubewrightError] = []
        for resource in wanted:
            try:
                outcomes.append(self._step(resource, view))
            except KubewrightError as error:
                outcomes.append(error.about(resource.key, resource.source))
        return outcomes

    def _step(self, resource: Resource, view: PlanView) -> _Step:
        key, body, vault = resource.key, resource.body, view.cluster(resource.key).vault
        previous = view.records.get(key)
        if _is_out_of_reach(view, key):
            if view.settings.writing:
                raise KubewrightError(_unreadable(vault), remedy="Run this as a user who may get that Secret.")
            view.warn(f"{key} is not compared, and what uses it is deferred: {_unreadable(vault)}")
        if not body or _is_out_of_reach(view, key):
            record = previous or resource.record
            return Step(record, (own_operation("unchanged", record),), None, resource)
        if twin := next(_holders(view, key, body["id"]), None):
            remedy = "Remove the former name from the program, or from `renamed_from`."
            raise KubewrightError(f"it would share its value with {twin}", remedy=remedy)
        entry = self._read(view, vault, key)
        kept = entry.current if entry else None
        operation = self._operation(resource, kept, previous, view)
        if operation.action == "unchanged":
            record = replace(resource.record, uid=body["id"])
        else:
            record = replace(resource.record, uid=previous.uid if previous else "", desired=body["id"])
        return Step(record, (operation,), kept, resource)

    def _operation(
        self, resource: Resource, kept: Manifest | None, previous: Record | None, view: PlanView
    ) -> Operation:
        """It holds the settings alone, so that no plan or policy is ever given the value."""
        key, body = resource.key, resource.body
        action: Action = "update"
        notes, losses = self.recipe.remarks(kept, body), []
        if previous and _is_missing(previous, kept) and body["id"] != previous.uid:
            action = "replace"
            losses.append(f"the value of {key}, which is gone from the vault")
            notes.append(f"to keep the value, restore {view.cluster(key).vault.location} from a backup")
        elif kept is None:
            action = "create"
            renamed = (other for other, record in view.records.items() if other != key and record.uid == body["id"])
            notes += [f"it takes over the value of {other}" for other in renamed]
        elif body == kept:
            action = "unchanged"
        elif body["id"] != kept["id"]:
            action = "replace"
            if not entries.is_successor(body, kept):
                notes.append("it returns to a value that it had before, and the present one stays in the vault")
            elif body["rotation"] == kept["rotation"]:
                losses.append(f"the value of {key}")
                notes.append("these inputs need a new value; if that is meant, change `rotation` with them")
        live, intended = self._settings(kept) if kept else None, self._settings(body)
        diff = tuple(differences(live, intended)) if live else ()
        operation = own_operation(action, resource.record, live, *notes)
        return replace(operation, intended=intended, diff=diff, losses=tuple(losses))

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[_Step]:
        steps: list[_Step] = []
        for record in records:
            key, vault = record.key, (await view.connect(record.key.cluster)).vault
            entry = self._read(view, vault, key)
            value_id = entry.current["id"] if entry else record.uid
            if heir := next((other for other in _holders(view, key, value_id) if _is_planned(view, other)), None):
                steps.append(plain_step("forget", record, None, f"its value is kept as {heir}"))
                continue
            step = plain_step("delete", record, self._settings(entry.current) if entry else None)
            if any(other.group_kind == key.group_kind and other not in view.records for other in view.desired):
                hint = f'if it was renamed, give the new one renamed_from="{key.name}"'
                step = step.with_own(step.own.with_notes(hint))
            steps.append(step.with_own(replace(step.own, losses=(f"the value of {key}",) if value_id else ())))
        return steps

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        found = []
        for record in records:
            vault = (await view.connect(record.key.cluster)).vault
            entry = self._read(view, vault, record.key)
            if vault.is_forbidden:
                found.append(Observed(record, {}, Unconfirmed(_unreadable(vault))))
            elif entry is None or _is_missing(record, entry.current):
                found.append(Observed(record, None, Broken(f"its value is not in {vault.location}"), "deleted"))
            else:
                found.append(Observed(record, self._settings(entry.current), self.recipe.assess(entry.current)))
        return found

    async def apply(self, step: _Step, io: ApplyIO) -> Result:
        """State names the value only once the vault has it, and both are saved before anything that uses it."""
        assert step.resource
        cluster, body = io.cluster(step.key), step.resource.body
        entry = entries.read(cluster.vault, step.key)
        entries.write(cluster.vault, step.key, entry.succeeded_by(body) if entry else Entry(body))
        await cluster.save_vault()
        record = replace(step.record, uid=body["id"], desired="")
        await io.save(record)
        return Result(record, self._settings(body))

    async def delete(self, step: _Step, io: ApplyIO, *, wait: bool) -> None:
        """The value is only in the vault, from which `forget` drops it."""

    def forget(self, step: _Step, io: ApplyIO) -> None:
        """After a rename, what rollbacks have withdrawn goes on under the new name too."""
        vault = io.cluster(step.key).vault
        if entry := entries.read(vault, step.key):
            for heir in _holders(io, step.key, entry.current["id"]):
                if inherited := entries.read(vault, heir):
                    entries.write(vault, heir, Entry(inherited.current, (*entry.withdrawn, *inherited.withdrawn)))
        entries.drop(vault, step.key)

    def undo(self, step: _Step, before: Record | None, view: PlanView) -> Undo:
        """A new value stays, as a database may hold it by now. One that has replaced another is withdrawn."""
        assert step.resource
        if former := step.payload:
            return Undo(restore=replace(step.resource, body=former, record=before or step.resource.record))
        return Undo(left=(step.key,), why_left="something may hold the new value already")

    async def revive(self, resources: list[Kept], view: PlanView) -> Revived:
        """The earlier body has the earlier value, which goes back into the vault as it does into the objects."""
        caveats = []
        for earlier in resources:
            self._classify(view, earlier.body)
            key, entry = earlier.key, self._read(view, view.cluster(earlier.key).vault, earlier.key)
            if entry and entry.current["id"] != earlier.body["id"]:
                caveats.append(f"anything that has stored the current value of {key}, such as a database, keeps it")
                if view.settings.targets is not None:
                    caveats.append(f"{key} and the objects that hold it will differ, unless all or none are targets")
            if isinstance(verdict := self.recipe.assess(earlier.body), Broken):
                caveats.append(f"{key} comes back as it was, and {verdict.reason}; only `up` renews it")
        return Revived(resources, caveats)

    def _settings(self, body: Manifest) -> Manifest:
        return {name: body[name] for name in self.recipe.setting_names if body[name] not in (None, {}, [])}

    def _read(self, view: PlanView, vault: Vault, key: Key) -> Entry | None:
        entry = entries.read(vault, key)
        for body in (entry.current, *entry.withdrawn) if entry else ():
            self._classify(view, body)
        return entry

    def _classify(self, view: PlanView, body: Manifest, secret_inputs: Set[str] = frozenset()) -> None:
        """Tell the run's masking which outputs are secret, and which are not."""
        view.secrets.add([body[name] for name in self.recipe.secret_outputs(body, secret_inputs)])
        view.secrets.declare_public(body[name] for name in self.recipe.public_names)


class Passwords(GeneratedValues):
    recipe = Password


class Certificates(GeneratedValues):
    recipe = Certificate


def _former_names(recipe: Recipe) -> tuple[str, ...]:
    names = recipe.inputs.renamed_from
    return (names,) if isinstance(names, str) else names


def _holders(view: PlanView, key: Key, value_id: str) -> Iterator[Key]:
    """The program's other resources that have this very value."""
    alike = (resource for other, resource in view.desired.items() if other.group_kind == key.group_kind)
    return (resource.key for resource in alike if resource.key != key and resource.body.get("id") == value_id)


def _is_planned(view: PlanView, key: Key) -> bool:
    """Whether the vault has this resource's value or gets it in this run. It may be no target."""
    step = view.steps.get(key)
    return step is not None and (step.action != "unchanged" or step.live is not None)


def _is_missing(record: Record, kept: Manifest | None) -> bool:
    """Whether state knows of a value that the vault lacks, as after the vault was deleted or put back from a backup."""
    return bool(record.uid) and (kept is None or kept["id"] not in (record.uid, record.desired))


def _is_out_of_reach(view: PlanView, key: Key) -> bool:
    return view.cluster(key).vault.is_forbidden and key in view.records


def _unreadable(vault: Vault) -> str:
    return f"its value is in {vault.location}, which you may not read"
