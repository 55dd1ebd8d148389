"""The two digests that spare an unchanged object a request of its own."""

import msgspec

from kubewright.graph.values import Json, Manifest
from kubewright.providers.objects import fields, forms
from kubewright.state.document import Record
from kubewright.state.vault import Vault

_encode = msgspec.json.Encoder(order="sorted").encode


def digest(vault: Vault, value: Json) -> str:
    return vault.digest(_encode(value))


def of_desired(vault: Vault, body: Manifest, record: Record) -> str:
    return digest(vault, (body, record.ignored))


def of_live(vault: Vault, live: Manifest, record: Record, manager: str) -> str:
    """Of the values at the paths that the manager owns. A path that another takes over drops out, and so shows."""
    owned = fields.project(live, fields.owned_by(live, manager) or {"f:kind": {}})
    return digest(vault, forms.drop(owned, record.ignored) if record.ignored else owned)


def has_drifted(vault: Vault, live: Manifest, record: Record, manager: str) -> bool:
    metadata = live["metadata"]
    if metadata["uid"] != record.uid:
        return True
    return (
        metadata["resourceVersion"] != record.resource_version and of_live(vault, live, record, manager) != record.live
    )


def remember(vault: Vault, record: Record, desired: str, live: Manifest, manager: str) -> None:
    record.uid, record.resource_version = live["metadata"]["uid"], live["metadata"]["resourceVersion"]
    record.desired, record.live = desired, of_live(vault, live, record, manager)
