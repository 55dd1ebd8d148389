"""Bringing one patch's fields to what it declares, which for a removed patch is nothing."""

from collections.abc import Iterable

import msgspec
from msgspec import UNSET

from kubewright.graph.diff import differences
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Resource
from kubewright.providers.context import Context
from kubewright.providers.objects import describing, fields, forms, lending, ownership, refusals
from kubewright.providers.objects.lending import Leaf, Loan
from kubewright.state.document import Record

_ATTEMPTS = 10


class _Ledger(msgspec.Struct):
    """A vault's entry. The stack's patches of one object share it, so a renamed patch inherits what it must restore."""

    uid: str
    loans: list[Loan]


def target_of(key: Key) -> Key:
    return key._replace(part="")


class Patching:
    def __init__(self, context: Context, record: Record, resource: Resource | None) -> None:
        self.context, self.record, self.resource, self.key = context, record, resource, record.key
        self.cluster = context.clusters[self.key.cluster]
        self.manager = context.stack.manager_for(self.key.part)
        self.previous = context.journal.records.get(self.key)
        self._entry = "patched " + "/".join(self.key[:4])

    def _family(self, keys: Iterable[Key]) -> list[Key]:
        """The object itself and its patches."""
        return [key for key in keys if key[:5] == self.key[:5]]

    @property
    def _patches(self) -> set[str]:
        keys = self._family((*self.context.journal.records, *self.context.desired))
        return {self.context.stack.manager_for(key.part) for key in keys if key.part}

    def form(self, api: Api, live: Manifest) -> Manifest:
        """With the UID in it, an apply never creates the object."""
        body = self.resource.body if self.resource else {"metadata": {}}
        form: Manifest = forms.tidy(self.key, body, None) | {"apiVersion": api.api_version, "kind": api.kind}
        forms.keep_live_values(form, live, self.record.ignored, self.manager)
        marks = ("name", "namespace", "uid")
        form["metadata"] |= {name: live["metadata"][name] for name in marks if name in live["metadata"]}
        return form

    def refuse_rivalry(self, held: Iterable[Leaf] = ()) -> None:
        """Two parts of one program that want different values would undo each other on every run."""
        if self.resource is None:
            return
        ours, held = forms.tidy(self.key, self.resource.body, None), list(held)
        for key in self._family(self.context.desired):
            other = self.context.desired[key]
            theirs = forms.drop(forms.tidy(key, other.body, None), other.options.ignore_changes)
            found = differences(describing.comparable(theirs), describing.comparable(ours))
            paths = [spell(one.path) for one in found if all(isinstance(side, str | int | float) for side in one[2:])]
            # Only the server knows which lists and maps are set as a whole.
            whole = (leaf for leaf in held if leaf[-1] != "." and lending.value_at(ours, leaf) != {})
            paths += [
                leaf[-1][2:]
                for leaf in whole
                if lending.value_at(theirs, leaf) not in (UNSET, lending.value_at(ours, leaf))
            ]
            if paths and (not key.part or key > self.key or held):
                remedy = "Set it in one place. To change a component's object, use `transforms`."
                raise KubewrightError(f"the program's {key} sets {paths[0]} to another value", remedy=remedy)

    def loans(self, live: Manifest) -> dict[Leaf, Loan]:
        ledger = msgspec.convert(self.cluster.vault.get(self._entry), _Ledger | None)
        # A StatefulSet that is made again around its Pods keeps its patches.
        carried = not self._patches.isdisjoint(entry["manager"] for entry in fields.entries(live))
        loans: list[Loan] = ledger.loans if ledger and (carried or ledger.uid == live["metadata"]["uid"]) else []
        return {loan.leaf: loan for loan in loans}

    def _keep(self, live: Manifest | None, loans: Iterable[Loan]) -> None:
        if live and (loans := list(loans)):
            self.cluster.vault.put(self._entry, msgspec.to_builtins(_Ledger(live["metadata"]["uid"], loans)))
        else:
            self.cluster.vault.drop(self._entry)

    def close_loans(self, live: Manifest | None) -> None:
        """Drop this patch's notes on fields that no patch of the stack holds any longer."""
        held, patches = lending.holders(live) if live else {}, self._patches
        kept = (
            loan
            for leaf, loan in (self.loans(live) if live else {}).items()
            if any(owner["manager"] in patches for owner in held.get(leaf, ()))
            or loan.borrower in patches - {self.manager}
        )
        self._keep(live, kept)

    def _sent(self, api: Api, live: Manifest) -> Manifest:
        return lending.restoring(live, self.form(api, live), self.manager, self.loans(live))

    async def preview(self, api: Api, live: Manifest) -> Manifest:
        """Values that others set by an update are overwritten; those that others apply stop the plan."""
        client, sent = self.cluster.client, self._sent(api, live)
        rivals = {entry["manager"] for entry in fields.entries(live) if entry["operation"] == "Apply"}
        rivals -= {self.manager, self.context.stack.manager, *self._patches}
        forced = self.context.settings.force_conflicts or (self.resource and self.resource.options.force_conflicts)
        if rivals and self.resource and not forced:
            try:
                await client.apply(api, sent, manager=self.manager, dry_run=True)
            except ApiError as error:
                remedy = "Pass --force-conflicts, or set the patch's force_conflicts option, to overwrite it."
                held = [(field, owner) for field, owner in refusals.conflicts(error) if owner in rivals]
                raise_all([KubewrightError(f"the field {at} belongs to {owner}", remedy=remedy) for at, owner in held])
        preview = await client.apply(api, sent, manager=self.manager, force=True, dry_run=True)
        self.refuse_rivalry(lending.leaves(fields.owned_by(preview, self.manager)))
        return preview

    async def write(self, api: Api) -> Manifest | None:
        """The object once patched, or None if it does not exist. Safe to repeat after a kill at any point."""
        attempts = iter(range(_ATTEMPTS))
        while live := await self.cluster.client.get(api, self.key.namespace, self.key.name):
            try:
                live = await self._write_onto(api, live)
                break
            except ApiError as error:
                stale = refusals.names_removed_version(error)
                if not (stale or error.status in (404, 409)) or next(attempts, None) is None:
                    raise
                if stale:
                    await ownership.leave_removed_versions(self.cluster, api, self.key, self.manager)
        self.close_loans(live)
        return live

    async def _write_onto(self, api: Api, live: Manifest) -> Manifest:
        client, form, loans = self.cluster.client, self.form(api, live), self.loans(live)
        if self.resource:
            wanted = lending.leaves(fields.owned_by(await self.preview(api, live), self.manager))
            lending.borrow(loans, live, wanted, self.manager, self._patches)
            self._keep(live, loans.values())
            await self.cluster.save_vault()
        elif fields.owned_by(live, self.manager) is None:
            return live
        sent = self._sent(api, live)
        sent["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        live = await client.apply(api, sent, manager=self.manager, force=True)
        if not lending.dropped(live, form, self.manager):
            return live
        managed = lending.handed_back(live, form, self.manager, loans)
        return await ownership.set_managed_fields(client, api, live, managed, self.manager)
