"""Whether a live value is what the program asks for, in the form in which GKE returns it.

Only another spelling of the same value belongs here. Any other difference is a change or an error.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from msgspec import UNSET

from kubewright.graph.values import Json
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.names import OWNER_LABEL

VERSIONS = {("initialClusterVersion",), ("version",)}
_INITIAL_ONLY = {
    "initialNodeCount",
    "createSubnetwork",
    "subnetworkName",
    "createPodRange",
    "issueClientCertificate",
    "password",
}
_ENCRYPTED_STATES = ("ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED")
_ADDED_KEYS = (OWNER_LABEL, "goog-", "disable-legacy-endpoints", "serial-port-logging-enable", "sandbox.gke.io/")
_ADDED_TAINTS = ("nvidia.com/gpu", "google.com/tpu", "kubernetes.io/arch", "sandbox.gke.io/runtime")
_ADDED_SCOPES = ("/logging.write", "/monitoring", "/monitoring.write")


def _last_segment(path: str) -> str:
    return path.rpartition("/")[2]


def _alias(alias: str, meaning: str) -> Callable[[str], str]:
    return lambda text: meaning if text.lower() == alias.lower() else text


def _time(text: str) -> Json:
    """A timestamp comes back in UTC, and a time of day with two digits for the hour."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return text.zfill(5) if ":" in text else text


def _duration(text: str) -> Json:
    return float(text[:-1]) if re.fullmatch(r"\d+(\.\d+)?s", text) else text


# By the name of a field, or by how its name ends: what makes two spellings of its value equal.
_CANONICAL: dict[str, Callable[[str], Json]] = {
    "imageType": str.upper,
    "gpuDirectStrategy": str.upper,
    "datapathProvider": _alias("LEGACY_DATAPATH", ""),
    "minCpuPlatform": _alias("automatic", ""),
    "performanceMonitoringUnit": _alias("STANDARD", ""),
    "recurrence": _alias("FREQ=DAILY", "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU"),
    **dict.fromkeys(("network", "subnetwork", "privateEndpointSubnetwork", "acceleratorType"), _last_segment),
    "Time": _time,
    **dict.fromkeys(("Duration", "Delay", "Interval"), _duration),
}


def is_unset(value: Json) -> bool:
    """Protobuf does not tell a zero value from a missing one."""
    return not value or (isinstance(value, str) and value.endswith("UNSPECIFIED"))


def is_initial_only(leaf: Leaf, wanted: Json) -> bool:
    """Whether GKE acts on the value once and need not return it."""
    return leaf[-1] in _INITIAL_ONLY or (leaf in VERSIONS and not _version_numbers(wanted))


def is_inconclusive(leaf: Leaf, wanted: Json, live: Json) -> bool:
    """Whether the live value cannot show that the wanted one took effect. Only an edit of the program is then a change.

    Depending on the cluster's version, GKE reports either encrypted state for the other.
    """
    is_encrypted = leaf == ("databaseEncryption", "state") and wanted in _ENCRYPTED_STATES and live in _ENCRYPTED_STATES
    return live is UNSET or is_initial_only(leaf, wanted) or is_encrypted


def is_added_by_gke(item: Json) -> bool:
    """Whether this key of a map, or item of a list, appears without the program declaring it."""
    if isinstance(item, dict):
        return item.get("key") in _ADDED_TAINTS
    return isinstance(item, str) and (item.startswith(_ADDED_KEYS) or item.endswith(_ADDED_SCOPES))


def matches(leaf: Leaf, wanted: Json, live: Json) -> bool:
    """`live` is UNSET where it cannot be read."""
    if live is UNSET:
        return False
    if leaf in VERSIONS:
        return bool(_version_numbers(wanted)) and _version_numbers(live) >= _version_numbers(wanted)
    if isinstance(wanted, dict) or isinstance(live, dict):
        wanted = wanted or {}
        live = {key: item for key, item in (live or {}).items() if key in wanted or not is_added_by_gke(key)}
        # A map's keys are the user's, so they name no field.
        return live.keys() == wanted.keys() and all(_satisfies("", live[key], item) for key, item in wanted.items())
    return _satisfies(leaf[-1], live, wanted)


def _satisfies(field: str, live: Json, wanted: Json) -> bool:
    """Lists may be in any order, and their live items may have further fields."""
    if isinstance(wanted, list) or isinstance(live, list):
        wanted, live = wanted or [], live or []
        has_all = all(any(_satisfies(field, item, declared) for item in live) for declared in wanted)
        return has_all and all(
            is_added_by_gke(item) or any(_satisfies(field, item, declared) for declared in wanted) for item in live
        )
    if isinstance(wanted, dict):
        return all(_satisfies(name, (live or {}).get(name), item) for name, item in wanted.items())
    if isinstance(wanted, str) and isinstance(live, str | None):
        if "Cidr" in field and wanted.startswith("/"):  # Only a size is given, and GKE chooses the range.
            return (live or "").endswith(wanted)
        canonical = next((rule for name, rule in _CANONICAL.items() if field.endswith(name)), str)
        wanted, live = canonical(wanted), canonical(live or "")
    return bool(live == wanted) or (is_unset(live) and is_unset(wanted))


def _version_numbers(version: Json) -> tuple[int, ...]:
    """Return the numbers in a version such as `1.34.1-gke.200`. The aliases `latest` and `-` have none."""
    return tuple(map(int, re.findall(r"\d{1,12}", version or "")))
