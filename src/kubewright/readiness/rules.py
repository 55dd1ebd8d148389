"""One rule for each kind, judged from the object alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kubewright.graph.identity import group_of
from kubewright.graph.kinds import is_built_in
from kubewright.graph.values import Manifest, dig
from kubewright.readiness import workloads
from kubewright.readiness.conditions import Condition
from kubewright.readiness.custom import custom_resource
from kubewright.readiness.operators import OPERATORS
from kubewright.readiness.signals import OperatorRule
from kubewright.readiness.status import UNOBSERVED, condition, has_status, is_observed, is_terminating, lags, stated
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict


class _Rule(NamedTuple):
    judge: Callable[[Manifest], Verdict]
    when: str


def assess(
    obj: Manifest, wait_for: Sequence[Condition] = (), *, crd_rule: OperatorRule | None = None, outdated: bool = False
) -> Verdict:
    """`wait_for` replaces the kind's idea of ready. What the kind counts as broken still ends the wait.

    For a custom resource, `crd_rule` is what its CRD shows, and `outdated` says that its spec has just changed and its
    status has not.
    """
    group_kind = group_of(obj["apiVersion"], obj["kind"]), obj["kind"]
    # A Job's result stands while its TTL removes it.
    if is_terminating(obj) and not (group_kind == ("batch", "Job") and workloads.job_outcome(obj)):
        return Pending("it is being deleted")
    custom = not is_built_in(group_kind[0])
    if lags(obj, obj.get("status")) and (wait_for or not custom):
        return UNOBSERVED
    if custom:
        verdict = custom_resource(obj, OPERATORS.get(group_kind) or crd_rule or OperatorRule(), outdated)
    else:
        verdict = _RULES.get(group_kind, _AT_ONCE).judge(obj)
    if not wait_for:
        return verdict
    unmet = [reason for wanted in wait_for if (reason := wanted.unmet(obj))]
    if not unmet:
        return Ready()
    return verdict if isinstance(verdict, Broken) else Pending("; ".join(unmet))


def describe(group: str, kind: str) -> str:
    """The kind's rule in one sentence."""
    if is_built_in(group):
        return f"Ready {_RULES.get((group, kind), _AT_ONCE).when}."
    signals = OPERATORS.get((group, kind), OperatorRule()).ready
    test = " and ".join(map(str, signals)) or "its `Ready` condition, if any, is true"
    return f"Ready when its status is current, it is not `Reconciling`, and {test}."


def _claim(obj: Manifest) -> Verdict:
    match dig(obj, "status", "phase"):
        case "Bound":
            return Ready()
        case "Lost":
            return Broken("its volume is gone")
        case _:
            return Pending("no volume is bound yet")


def _service(obj: Manifest) -> Verdict:
    if dig(obj, "spec", "type") == "LoadBalancer" and not dig(obj, "status", "loadBalancer", "ingress"):
        return Pending("its load balancer has no address yet")
    return Ready()


def _definition(obj: Manifest) -> Verdict:
    if refused := condition(obj, "NamesAccepted", "False"):
        return Broken(stated(refused))
    if condition(obj, "Established", "True"):
        return Ready()
    failed = condition(obj, "Established", "False")
    if failed and failed.get("reason") != "Installing":
        return Broken(stated(failed))
    return Pending("not established yet")


def _api_service(obj: Manifest) -> Verdict:
    available = condition(obj, "Available")
    if has_status(available, "True"):
        return Ready()
    return Pending(stated(available) if available else "not available yet")


def _namespace(obj: Manifest) -> Verdict:
    return Ready() if dig(obj, "status", "phase") == "Active" else Pending("not active yet")


def _secret(obj: Manifest) -> Verdict:
    if obj.get("type") == "kubernetes.io/service-account-token" and not dig(obj, "data", "token"):
        return Pending("its token has not been issued yet")
    return Ready()


def _observed(obj: Manifest) -> Verdict:
    return Ready() if is_observed(obj) else UNOBSERVED


_AT_ONCE = _Rule(lambda _: Ready(), "as soon as it is applied")
_REPLICATED = _Rule(workloads.replica_set, "when all replicas are available")
_RULES = {
    ("apps", "Deployment"): _Rule(
        workloads.deployment, "when all replicas are updated and available and no old one is left, or when paused"
    ),
    ("apps", "StatefulSet"): _Rule(
        workloads.stateful_set,
        "when all replicas are available, and updated as far as its partition or `OnDelete` allows",
    ),
    ("apps", "DaemonSet"): _Rule(
        workloads.daemon_set, "when its Pod on every node is available and, unless `OnDelete` is set, updated"
    ),
    ("apps", "ReplicaSet"): _REPLICATED,
    ("", "ReplicationController"): _REPLICATED,
    ("batch", "Job"): _Rule(workloads.job, "when it has completed or is suspended"),
    ("", "Pod"): _Rule(workloads.pod, "when its `Ready` condition is true or it has succeeded"),
    ("", "PersistentVolumeClaim"): _Rule(_claim, "when it is bound, or its class binds only for a first consumer"),
    ("", "Service"): _Rule(
        _service,
        "when it has a ready endpoint, if it selects one of the stack's workloads, and an address, if a LoadBalancer",
    ),
    ("", "Namespace"): _Rule(_namespace, "when it is active"),
    ("", "Secret"): _Rule(_secret, "at once or, for a service account's token, when that is issued"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _Rule(_definition, "when it is established"),
    ("apiregistration.k8s.io", "APIService"): _Rule(_api_service, "when it is available"),
    ("policy", "PodDisruptionBudget"): _Rule(_observed, "when its controller has seen it"),
}
