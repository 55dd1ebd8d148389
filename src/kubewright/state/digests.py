"""The two digests that let a plan skip the dry-run of an unchanged object."""

import msgspec
from msgspec.structs import replace

from kubewright.graph.kinds import is_built_in
from kubewright.graph.values import Json, Manifest
from kubewright.ssa import aks, ceded, ignored, managers
from kubewright.state.document import Record
from kubewright.state.vault import Vault

_encode = msgspec.json.Encoder(order="sorted").encode
_RULES = b"2"


def digest(vault: Vault, value: Json) -> str:
    return vault.digest(_encode(value))


def of_desired(vault: Vault, declared: Manifest, record: Record) -> str:
    """Earlier rules could record an object as in sync that was not, if it has a null or is a custom resource.

    Their digests do not match those of today's rules, so such an object is dry-run once more.
    """
    encoded = _encode((declared, record.ignored))
    is_affected = b":null" in encoded or not is_built_in(record.key.group)
    return vault.digest(encoded + _RULES if is_affected else encoded)


def is_declared_as(previous: Record | None, vault: Vault, declared: Manifest, record: Record) -> bool:
    """Whether the declaration is the one that was last written, under any rules."""
    return previous is not None and previous.desired in (
        of_desired(vault, declared, record),
        digest(vault, (declared, record.ignored)),
    )


def of_live(vault: Vault, live: Manifest, record: Record, manager: str) -> str:
    """Digest the values that the manager owns. A field that another manager takes drops out, which changes it too."""
    owned = ceded.emptied(_owned(live, record, manager), live, record.placeholders)
    return digest(vault, owned)


def _owned(live: Manifest, record: Record, manager: str) -> Manifest:
    owned = aks.with_own_selectors(managers.owned_values(live, manager), live)
    return ignored.without_paths(owned, record.ignored) if record.ignored else owned


def has_drifted(vault: Vault, live: Manifest, record: Record, manager: str) -> bool:
    metadata = live["metadata"]
    if metadata["uid"] != record.uid:
        return True
    if metadata["resourceVersion"] == record.resource_version:
        return False
    return of_live(vault, live, record, manager) != record.live


def in_sync(record: Record, vault: Vault, declared: Manifest, live: Manifest, manager: str) -> Record:
    """Return the record that says that this live object is the result of this declaration."""
    owned = _owned(live, record, manager)
    return replace(
        record,
        uid=live["metadata"]["uid"],
        resource_version=live["metadata"]["resourceVersion"],
        desired=of_desired(vault, declared, record),
        live=digest(vault, owned),
        placeholders=tuple(ceded.placeholders(owned)),
    )
