"""What the status of a cluster or pool means."""

from kubewright.graph.values import Manifest
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict

TRANSITIONAL = ("PROVISIONING", "STOPPING")
FAILED = ("ERROR", "RUNNING_WITH_ERROR")


def describe_status(live: Manifest | None) -> str:
    if live is None:
        return "it does not exist"
    reasons = [condition["message"] for condition in live["conditions"]] or [live["statusMessage"]]
    return ": ".join(filter(None, [f"GKE reports {live['status']}", "; ".join(reasons)]))


def assess(live: Manifest | None) -> Verdict:
    """A cluster or pool that is degraded, or that GKE is working on, still counts as ready."""
    if live is None or live["status"] == "ERROR":
        return Broken(describe_status(live))
    if live["status"] in TRANSITIONAL:
        return Pending(describe_status(live))
    return Ready(None if live["status"] == "RUNNING" else describe_status(live))
