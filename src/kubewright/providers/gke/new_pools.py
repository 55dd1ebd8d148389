"""What a node pool is created with, beyond what the program declares. No I/O."""

from math import ceil

from kubewright.graph.values import Manifest, dig

RESPECT_BUDGETS = ("nodeDrainConfig", "respectPdbDuringNodePoolDeletion")


def respects_budgets(settings: Manifest) -> bool:
    """GKE's own default is to ignore PodDisruptionBudgets, and so to evict all of a workload's Pods at once."""
    return dig(settings, *RESPECT_BUDGETS) is not False


def new_pool(settings: Manifest, name: str, cluster_zone_count: int, predecessor: Manifest | None = None) -> Manifest:
    """Return the `NodePool` of a create request."""
    zone_count = len(settings.get("locations", ())) or cluster_zone_count or 1
    drain, respect = RESPECT_BUDGETS
    return {field: value for field, value in settings.items() if field != "nodeCount"} | {
        "name": name,
        "initialNodeCount": _initial_size(settings, zone_count, predecessor),
        drain: settings.get(drain, {}) | {respect: respects_budgets(settings)},
    }


def _initial_size(settings: Manifest, zone_count: int, predecessor: Manifest | None) -> int:
    """Return the nodes in each zone. Unless the program fixes that, there is room for the predecessor's Pods."""
    limits: Manifest = settings["autoscaling"] if dig(settings, "autoscaling", "enabled") else {}
    minimum: int = limits.get("minNodeCount") or ceil(limits.get("totalMinNodeCount", 0) / zone_count)
    default_size = minimum if limits else 1
    size: int = settings["nodeCount"] if "nodeCount" in settings else settings.get("initialNodeCount", default_size)
    if predecessor is None or ("nodeCount" in settings and not limits):
        return size
    previous_size: int = predecessor["nodeCount" if "nodeCount" in predecessor else "initialNodeCount"]
    maximum: int = limits.get("maxNodeCount") or limits.get("totalMaxNodeCount", 0) // zone_count
    return max(size, min(previous_size, maximum or previous_size))


def interim_settings(settings: Manifest) -> Manifest:
    """A range that a pool creates for its Pods cannot be created twice, so GKE chooses another of the same size."""
    if not dig(settings, "networkConfig", "createPodRange"):
        return settings
    network = dict(settings["networkConfig"])
    network.pop("podRange", None)
    if block := network.get("podIpv4CidrBlock"):
        network["podIpv4CidrBlock"] = f"/{block.rpartition('/')[2]}"
    return settings | {"networkConfig": network}
