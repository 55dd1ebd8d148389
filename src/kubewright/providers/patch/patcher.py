"""Bringing one patch's fields to what it declares, which for a removed patch is nothing."""

from collections.abc import Iterable

import msgspec
from msgspec import UNSET, Struct

from kubewright.cluster import managed_fields
from kubewright.cluster.dry_runs import find_conflicts
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView
from kubewright.graph.diff import differences
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.ssa import compare, errors, ignored, managers, normalize, overrides
from kubewright.ssa.errors import Conflict
from kubewright.ssa.fields import Leaf, leaves, value_at
from kubewright.ssa.overrides import Override, Overrides
from kubewright.state.document import Record

_ATTEMPTS = 10


class _FormerValues(Struct):
    """A vault entry. All patches of one object share it, so a renamed patch inherits what it must restore."""

    uid: str
    overrides: list[Override] = msgspec.field(name="loans")


def target_of(key: Key) -> Key:
    return key._replace(part="")


class Patcher:
    def __init__(self, view: PlanView, record: Record, resource: Resource | None) -> None:
        self._view, self._record, self._resource, self._key = view, record, resource, record.key
        self._cluster = view.cluster(record.key)
        self._vault_entry = "patched " + "/".join(record.key[:4])
        self.manager = view.stack.manager_for(record.key.part)

    def _on_same_object(self, keys: Iterable[Key]) -> list[Key]:
        """The object itself and its patches."""
        return [key for key in keys if key[:5] == self._key[:5]]

    @property
    def _patch_managers(self) -> set[str]:
        keys = self._on_same_object((*self._view.records, *self._view.desired))
        return {self._view.stack.manager_for(key.part) for key in keys if key.part}

    def declared(self, api: Api, live: Manifest) -> Manifest:
        """It carries the UID, so that an apply of it never creates the object."""
        body = self._resource.body if self._resource else {"metadata": {}}
        manifest: Manifest = normalize.for_apply(self._key, body) | {"apiVersion": api.api_version, "kind": api.kind}
        ignored.keep_live_values(manifest, live, self._record.ignored, self.manager)
        identity = ("name", "namespace", "uid")
        manifest["metadata"] |= {name: live["metadata"][name] for name in identity if name in live["metadata"]}
        return manifest

    def sent(self, api: Api, live: Manifest) -> Manifest:
        """What is declared, and the former values of the fields that no longer are."""
        return overrides.restoring(live, self.declared(api, live), self.manager, self.former_values(live))

    def refuse_contradictions(self, owned: Iterable[Leaf] = ()) -> None:
        """Two parts of one program that want different values would undo each other on every run."""
        if self._resource is None:
            return
        ours, owned = normalize.for_apply(self._key, self._resource.body), list(owned)
        # Only the server knows which lists and maps are set as a whole.
        atomic = [leaf for leaf in owned if leaf[-1] != "." and value_at(ours, leaf) != {}]
        for key in self._on_same_object(self._view.desired):
            other = self._view.desired[key]
            theirs = ignored.without_paths(normalize.for_apply(key, other.body), other.record.ignored)
            paths = [
                spell(field.path)
                for field in differences(compare.comparable(theirs), compare.comparable(ours))
                if isinstance(field.before, str | int | float) and isinstance(field.after, str | int | float)
            ]
            paths += [leaf[-1][2:] for leaf in atomic if value_at(theirs, leaf) not in (UNSET, value_at(ours, leaf))]
            if paths and (not key.part or key > self._key or owned):  # Of two patches, one reports it.
                remedy = "Set it in one place. To change a component's object, use `transforms`."
                raise KubewrightError(f"the program's {key} sets {paths[0]} to another value", remedy=remedy)

    def former_values(self, live: Manifest) -> Overrides:
        saved = msgspec.convert(self._cluster.vault.get(self._vault_entry), _FormerValues | None)
        # A StatefulSet that is recreated around its Pods has a new UID, and keeps its patches.
        is_patched = not self._patch_managers.isdisjoint(entry["manager"] for entry in managers.entries(live))
        if saved and (is_patched or saved.uid == live["metadata"]["uid"]):
            return {override.leaf: override for override in saved.overrides}
        return {}

    def _save_former_values(self, live: Manifest | None, values: list[Override]) -> None:
        if live and values:
            entry = _FormerValues(live["metadata"]["uid"], values)
            self._cluster.vault.put(self._vault_entry, msgspec.to_builtins(entry))
        else:
            self._cluster.vault.drop(self._vault_entry)

    def drop_unneeded_values(self, live: Manifest | None) -> None:
        """Drop this patch's former values of the fields that no patch of the stack owns any longer."""
        owners, patches = overrides.owners_by_leaf(live) if live else {}, self._patch_managers
        needed = [
            override
            for leaf, override in (self.former_values(live) if live else {}).items()
            if any(owner["manager"] in patches for owner in owners.get(leaf, ()))
            or override.manager in patches - {self.manager}
        ]
        self._save_former_values(live, needed)

    async def conflicts(self, api: Api, live: Manifest) -> tuple[Conflict, ...]:
        if self._resource is None:  # Restoring the former values needs no consent.
            return ()
        yielding, sent = {self._view.stack.manager, *self._patch_managers}, self.sent(api, live)
        return (await find_conflicts(self._cluster.client, api, sent, live, self.manager, yielding)).fields

    async def dry_run(self, api: Api, live: Manifest) -> Manifest:
        sent = self.sent(api, live)
        result = await self._cluster.client.apply(api, sent, manager=self.manager, force=True, dry_run=True)
        self.refuse_contradictions(leaves(managers.owned_by(result, self.manager)))
        return result

    async def write(self, api: Api) -> Manifest | None:
        """Return the patched object, or None if it does not exist. Safe to repeat after a kill at any point."""
        attempts_left = _ATTEMPTS
        while live := await self._cluster.client.get(api, self._key.namespace, self._key.name):
            try:
                live = await self._write_onto(api, live)
                break
            except ApiError as error:
                in_removed_version = errors.names_removed_version(error)
                if not (in_removed_version or error.status in (404, 409)) or not attempts_left:
                    raise
                attempts_left -= 1
                if in_removed_version:
                    await managed_fields.leave_removed_versions(self._cluster, api, self._key, self.manager)
        self.drop_unneeded_values(live)
        return live

    async def _write_onto(self, api: Api, live: Manifest) -> Manifest:
        client, declared, former = self._cluster.client, self.declared(api, live), self.former_values(live)
        if self._resource:
            if not self._view.settings.may_force(self._resource.options):  # The plan may not have had the target.
                raise_all([conflict.error() for conflict in await self.conflicts(api, live)])
            wanted = leaves(managers.owned_by(await self.dry_run(api, live), self.manager))
            former = overrides.extended(former, live, wanted, self.manager, self._patch_managers)
            self._save_former_values(live, list(former.values()))
            await self._cluster.save_vault()
        elif managers.owned_by(live, self.manager) is None:
            return live
        sent = self.sent(api, live)
        sent["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        live = await client.apply(api, sent, manager=self.manager, force=True)
        if not overrides.dropped(live, declared, self.manager):
            return live
        entries = overrides.handed_back(live, declared, self.manager, former)
        return await managed_fields.set_entries(client, api, live, entries, self.manager)
