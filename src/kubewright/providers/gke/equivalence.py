"""Whether a live value is what the program asks for, in the form that GKE gives it back."""

import re
from collections.abc import Callable

from msgspec import UNSET

from kubewright.graph.values import Json
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.names import OWNER_LABEL

VERSIONS = {("initialClusterVersion",), ("version",)}
_START_ONLY = {
    "initialNodeCount",
    "createSubnetwork",
    "subnetworkName",
    "createPodRange",
    "issueClientCertificate",
    "password",
}
_ADDED_KEYS = (OWNER_LABEL, "goog-", "disable-legacy-endpoints", "serial-port-logging-enable", "sandbox.gke.io/")
_ADDED_TAINTS = ("nvidia.com/gpu", "google.com/tpu", "kubernetes.io/arch", "sandbox.gke.io/runtime")
_ADDED_SCOPES = ("/logging.write", "/monitoring", "/monitoring.write")

_SPELLINGS: dict[str, Callable[[str], str]] = {
    "imageType": str.upper,
    "datapathProvider": lambda name: name.replace("LEGACY_DATAPATH", "DATAPATH_PROVIDER_UNSPECIFIED"),
    **dict.fromkeys(("network", "subnetwork", "privateEndpointSubnetwork"), lambda path: path.rpartition("/")[2]),
}


def is_unset(value: Json) -> bool:
    """To protobuf a zero is the same as nothing."""
    return not value or (isinstance(value, str) and value.endswith("UNSPECIFIED"))


def is_start_only(leaf: Leaf, wanted: Json) -> bool:
    """Whether GKE acts on it once and need not give it back, so that only an edit of the program is a change."""
    return leaf[-1] in _START_ONLY or (leaf in VERSIONS and not _numbers(wanted))


def is_added(item: Json) -> bool:
    """Whether this key of a map, or item of a list, comes without the program giving it."""
    if isinstance(item, dict):
        return item.get("key") in _ADDED_TAINTS
    return isinstance(item, str) and (item.startswith(_ADDED_KEYS) or item.endswith(_ADDED_SCOPES))


def matches(leaf: Leaf, wanted: Json, live: Json) -> bool:
    """`live` is UNSET where it cannot be read."""
    if live is UNSET:
        return False
    if leaf in VERSIONS:
        return bool(_numbers(wanted)) and _numbers(live) >= _numbers(wanted)
    if isinstance(wanted, dict) or isinstance(live, dict):
        wanted = wanted or {}
        live = {key: item for key, item in (live or {}).items() if key in wanted or not is_added(key)}
        return live.keys() == wanted.keys() and _holds(live, wanted)
    if isinstance(wanted, str) and isinstance(live, str):
        if "Cidr" in leaf[-1] and wanted.startswith("/"):  # Only a size: GKE chooses the range.
            return live.endswith(wanted)
        spelling = _SPELLINGS.get(leaf[-1], str)
        wanted, live = spelling(wanted), spelling(live)
    return _holds(live, wanted)


def _holds(live: Json, wanted: Json) -> bool:
    """Lists in any order; their items may have further fields."""
    if isinstance(wanted, list) or isinstance(live, list):
        wanted, live = wanted or [], live or []
        return all(any(_holds(item, one) for item in live) for one in wanted) and all(
            is_added(item) or any(_holds(item, one) for one in wanted) for item in live
        )
    if isinstance(wanted, dict):
        return all(_holds((live or {}).get(name), item) for name, item in wanted.items())
    return bool(live == wanted) or (is_unset(live) and is_unset(wanted))


def _numbers(version: Json) -> tuple[int, ...]:
    """Of `1.34.1-gke.200`. The aliases `latest` and `-` have none."""
    return tuple(map(int, re.findall(r"\d{1,12}", version or "")))
