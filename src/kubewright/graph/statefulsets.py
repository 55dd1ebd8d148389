"""The PVCs that a StatefulSet creates from its templates, and what a change to the StatefulSet means for them."""

import re
from decimal import Decimal

from kubewright.graph.identity import Key
from kubewright.graph.kinds import CLAIM, STATEFUL_SET
from kubewright.graph.values import Json, Manifest, dig

_BINARY_UNITS = {f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL_UNITS = {letter: Decimal(1000) ** power for power, letter in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_UNITS = _BINARY_UNITS | _DECIMAL_UNITS


def claim_templates(stateful_set: Manifest) -> dict[str, Manifest]:
    templates = dig(stateful_set, "spec", "volumeClaimTemplates") or ()
    return {dig(template, "metadata", "name"): template for template in templates}


def deletes_pvcs(stateful_set: Manifest | None) -> bool:
    """Whether deleting it deletes its PVCs too."""
    return bool(dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete")


def requested_storage(pvc: Manifest) -> Json:
    return dig(pvc, "spec", "resources", "requests", "storage")


def requested_bytes(pvc: Manifest) -> Decimal:
    """The size of a PVC or template that the server has accepted."""
    text = str(requested_storage(pvc) or 0).strip()
    number = text.rstrip("inumkKMGTPE")
    return Decimal(number or 0) * _UNITS[text[len(number) :]]


def is_from_template(pvc: Manifest, template: str, stateful_set: Key) -> bool:
    """PVCs of ordinals that were scaled away count too, because they come back into use."""
    return bool(re.fullmatch(re.escape(f"{template}-{stateful_set.name}-") + r"\d+", pvc["metadata"]["name"]))


def ordinals(stateful_set: Manifest) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start"), dig(stateful_set, "spec", "replicas")
    first = start if isinstance(start, int) else 0
    return range(first, first + (replicas if isinstance(replicas, int) else 1))


def pvcs_scaled_away(key: Key, before: Manifest, after: Manifest) -> list[Key]:
    """The PVCs that the controller deletes along with the Pods that `after` no longer has."""
    policy = dig(after, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
    if key.group_kind != STATEFUL_SET or policy != "Delete":
        return []
    removed = [ordinal for ordinal in ordinals(before) if ordinal not in ordinals(after)]
    names = (f"{template}-{key.name}-{ordinal}" for template in claim_templates(before) for ordinal in removed)
    return [Key(*CLAIM, key.namespace, name, key.cluster) for name in names]
