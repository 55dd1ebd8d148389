"""An object's verdict, given what the objects around it say."""

from collections.abc import Sequence

from msgspec import Struct

from kubewright.cluster.waiting import related
from kubewright.cluster.waiting.lookout import Lookout, now
from kubewright.cluster.waiting.pod_judge import PodJudge
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import CLAIM, DEPLOYMENT, JOB, POD, WORKLOADS
from kubewright.graph.values import Manifest, dig
from kubewright.readiness.conditions import Condition
from kubewright.readiness.rollouts import blames_earlier_rollout
from kubewright.readiness.rules import assess
from kubewright.readiness.signals import OperatorRule
from kubewright.readiness.status import cause, generation, is_terminating, joined
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict
from kubewright.readiness.workloads import exceeded_deadline

CONFIRM_SECONDS = 3.0
_JOB_FAILURES = {
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
}


class Goal(Struct, frozen=True):
    """What one wait is for."""

    wait_for: Sequence[Condition] = ()
    needs_endpoints: bool = False
    changed: bool = False
    """Whether this run has created the object or changed its spec."""
    crd_rule: OperatorRule | None = None


class Judge:
    def __init__(self, lookout: Lookout, live: Manifest, goal: Goal, *, single_look: bool = False) -> None:
        """`live` is the object as the wait finds it."""
        self._lookout, self._goal = lookout, goal
        self.pods = PodJudge(lookout, goal.changed, single_look)
        self._first_status = live.get("status")
        # An exceeded deadline that is there from the start may be left over, so it has to last a while to count.
        self._suspect = {} if single_look else exceeded_deadline(live)
        self._doubted_since: dict[str, float] = {}

    def verdict(self, obj: Manifest) -> Verdict:
        goal, kind = self._goal, key_of(obj).group_kind
        outdated = goal.changed and generation(obj) > 1 and obj.get("status") == self._first_status
        verdict = assess(obj, goal.wait_for, crd_rule=goal.crd_rule, outdated=outdated)
        if is_terminating(obj) or (goal.wait_for and isinstance(verdict, Ready)):
            return verdict
        if kind == DEPLOYMENT and isinstance(verdict, Broken) and not self._deadline_stands(obj):
            verdict = Pending("an earlier rollout exceeded its deadline; waiting for new progress")
        if kind in WORKLOADS:
            return self.pods.workload(obj, verdict)
        if kind == POD:
            diagnosed = self.pods.pod(obj)
            return verdict if goal.wait_for else diagnosed
        if goal.wait_for:
            return verdict
        if isinstance(verdict, Ready) and goal.needs_endpoints and _has_cluster_ip(obj):
            return self._endpoints(obj)
        if kind == CLAIM and isinstance(verdict, Pending):
            return self._unbound(obj) or verdict
        return verdict

    def verdict_once_gone(self, last: Manifest) -> Verdict:
        if key_of(last).group_kind != JOB or dig(last, "spec", "ttlSecondsAfterFinished") is None:
            return Broken("it was deleted before it became ready")
        if not isinstance(verdict := assess(last, self._goal.wait_for), Pending):
            return verdict
        # It finished and was collected between two looks, but its controller has left an event.
        for event in related.events(self._lookout, last, "involvedObject.kind=Job") or ():
            if event.get("reason") == "Completed":
                return Ready()
            if event.get("reason") in _JOB_FAILURES:
                return Broken(joined("the Job failed", cause(event)))
        if self._lookout.loading or not self._outlasted("result"):
            return Pending("the Job is gone; looking for its result")
        return Broken("the Job was removed, and no readable event says that it had completed")

    def _deadline_stands(self, deployment: Manifest) -> bool:
        current = related.replica_set(self._lookout, deployment)
        if self._lookout.loading or (current and blames_earlier_rollout(deployment, current)):
            return False
        return exceeded_deadline(deployment) != self._suspect or self._outlasted("deadline")

    def _outlasted(self, doubt: str) -> bool:
        return self._lookout.reached(self._doubted_since.setdefault(doubt, now()) + CONFIRM_SECONDS)

    def _endpoints(self, service: Manifest) -> Verdict:
        slices = related.endpoint_slices(self._lookout, service)
        if slices is None:
            return Ready("its endpoints were not checked: you may not list EndpointSlices")
        endpoints = [endpoint for found in slices for endpoint in found.get("endpoints") or ()]
        if any(dig(endpoint, "conditions", "ready") is not False for endpoint in endpoints):
            return Ready()
        reason = "none of the Pods that it selects is ready" if endpoints else "it has no endpoints yet"
        return self.pods.service(service, reason)

    def _unbound(self, claim: Manifest) -> Verdict | None:
        """A claim that binds only for its first consumer passes, or that consumer would never be applied."""
        annotations = claim["metadata"].get("annotations", {})
        name = annotations.get("volume.beta.kubernetes.io/storage-class", claim["spec"].get("storageClassName"))
        if not name or claim["spec"].get("volumeName"):
            return None
        late = Ready("it binds when a Pod first uses it")
        if (classes := related.storage_classes(self._lookout, claim, name)) is not None:
            if not classes:
                return Pending(f"its StorageClass {name} does not exist", failing=True)
            return late if classes[0].get("volumeBindingMode") == "WaitForFirstConsumer" else None
        if (events := related.events(self._lookout, claim, "reason=WaitForFirstConsumer")) is not None:
            return late if events else None
        provisioning = "volume.kubernetes.io/storage-provisioner" in annotations
        if provisioning or not self._outlasted("binding"):
            return None
        return Ready("not bound yet, perhaps until a Pod uses it: you may read neither its StorageClass nor its events")


def _has_cluster_ip(service: Manifest) -> bool:
    return dig(service, "spec", "clusterIP") not in (None, "", "None")
