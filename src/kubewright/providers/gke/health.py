"""What the status of a cluster or pool means."""

from kubewright.graph.values import Manifest
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict

UNDER_WAY = ("PROVISIONING", "STOPPING")


def trouble(live: Manifest | None) -> str:
    if live is None:
        return "it does not exist"
    reasons = [condition["message"] for condition in live["conditions"]] or [live["statusMessage"]]
    return ": ".join(filter(None, [f"GKE reports {live['status']}", "; ".join(reasons)]))


def assess(live: Manifest | None) -> Verdict:
    """One that is degraded, or that GKE is working on, still serves."""
    if live is None or live["status"] == "ERROR":
        return Broken(trouble(live))
    if live["status"] in UNDER_WAY:
        return Pending(trouble(live))
    return Ready(None if live["status"] == "RUNNING" else trouble(live))
