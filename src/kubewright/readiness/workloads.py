"""When the kinds that run Pods are ready."""

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.pods import IMAGE_REMEDY, Trouble, trouble
from kubewright.readiness.status import UNOBSERVED, cause, condition, count, is_observed, joined
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict


def deployment(obj: Manifest) -> Verdict:
    if not is_observed(obj):
        return UNOBSERVED
    if dig(obj, "spec", "paused"):
        return Ready("paused, so nothing rolls out")
    updated = count(obj, "updatedReplicas")
    shortfall = (
        _fewer(updated, replicas(obj), "replicas updated")
        or _fewer(count(obj, "availableReplicas"), updated, "replicas available")
        or _surplus(count(obj, "replicas") - updated)
    )
    if not shortfall:
        return Ready()
    if exceeded_deadline(obj):
        return Broken(f"the rollout exceeded its progress deadline with {shortfall.reason}")
    return _with_replica_failure(obj, shortfall)


def stateful_set(obj: Manifest) -> Verdict:
    if not is_observed(obj):
        return UNOBSERVED
    wanted = replicas(obj)
    held = min(partition(obj), wanted)
    to_update = 0 if updates_on_delete(obj) else wanted - held
    if shortfall := (
        _fewer(count(obj, "readyReplicas"), wanted, "replicas ready")
        or _fewer(count(obj, "availableReplicas"), wanted, "replicas available")
        or _fewer(count(obj, "updatedReplicas"), to_update, "replicas updated")
        or _surplus(count(obj, "replicas") - wanted)
    ):
        return shortfall
    outdated = wanted - count(obj, "updatedReplicas")
    if updates_on_delete(obj):
        return _kept_until_deleted(outdated)
    if held:
        return Ready(f"its partition keeps {outdated} of {wanted} Pods on the old revision" if outdated > 0 else None)
    if dig(obj, "status", "currentRevision") != dig(obj, "status", "updateRevision"):
        return Pending("its controller has not finished the rollout yet")
    return Ready()


def daemon_set(obj: Manifest) -> Verdict:
    if not is_observed(obj):
        return UNOBSERVED
    wanted, updated = count(obj, "desiredNumberScheduled"), count(obj, "updatedNumberScheduled")
    return (
        _fewer(updated, 0 if updates_on_delete(obj) else wanted, "Pods updated")
        or _fewer(count(obj, "numberAvailable"), wanted, "Pods available")
        or _kept_until_deleted(wanted - updated)
    )


def replica_set(obj: Manifest) -> Verdict:
    if not is_observed(obj):
        return UNOBSERVED
    wanted = replicas(obj)
    shortfall = (
        _fewer(count(obj, "readyReplicas"), wanted, "replicas ready")
        or _fewer(count(obj, "availableReplicas"), wanted, "replicas available")
        or _fewer(count(obj, "fullyLabeledReplicas"), wanted, "replicas labelled")
        or _surplus(count(obj, "replicas") - wanted)
    )
    if shortfall or condition(obj, "ReplicaFailure", "True"):
        return _with_replica_failure(obj, shortfall or Pending("its controller reports a failure"))
    return Ready()


def job(obj: Manifest) -> Verdict:
    if outcome := job_outcome(obj):
        return outcome
    if dig(obj, "spec", "suspend"):
        return Ready("suspended, so it does not run")
    progress = f"{count(obj, 'succeeded')} of {dig(obj, 'spec', 'completions') or 1} completions"
    return Pending(f"{progress}, {failed} failed" if (failed := count(obj, "failed")) else progress)


def job_outcome(obj: Manifest) -> Ready | Broken | None:
    if failed := condition(obj, "Failed", "True"):
        return Broken(joined("the Job failed", cause(failed)))
    return Ready() if condition(obj, "Complete", "True") else None


def pod(obj: Manifest) -> Verdict:
    return pod_with(obj, trouble(obj))


def pod_with(obj: Manifest, problem: Trouble | None) -> Verdict:
    """Judge a Pod whose problem, if it has one, is known already."""
    phase = dig(obj, "status", "phase")
    if problem and (problem.hopeless or phase == "Failed"):
        return Broken(problem.reason, IMAGE_REMEDY if problem.hopeless else None)
    if phase == "Succeeded" or condition(obj, "Ready", "True"):
        return Ready()
    if problem:
        return Pending(problem.reason, problem.failing)
    return Pending("running, but not ready" if phase == "Running" else "starting")


def exceeded_deadline(obj: Manifest) -> Manifest:
    """A Deployment's condition that says so, or nothing."""
    progressing = condition(obj, "Progressing")
    return progressing if progressing.get("reason") == "ProgressDeadlineExceeded" else {}


def replicas(obj: Manifest) -> int:
    wanted: int | None = dig(obj, "spec", "replicas")
    return 1 if wanted is None else wanted


def partition(obj: Manifest) -> int:
    return dig(obj, "spec", "updateStrategy", "rollingUpdate", "partition") or 0


def updates_on_delete(obj: Manifest) -> bool:
    return bool(dig(obj, "spec", "updateStrategy", "type") == "OnDelete")


def _fewer(have: int, want: int, what: str) -> Pending | None:
    return Pending(f"{have} of {want} {what}") if have < want else None


def _surplus(extra: int) -> Pending | None:
    return Pending(f"{extra} old {'replica' if extra == 1 else 'replicas'} still to stop") if extra > 0 else None


def _kept_until_deleted(outdated: int) -> Ready:
    return Ready(f"OnDelete keeps {outdated} of its Pods on an old revision until deleted" if outdated > 0 else None)


def _with_replica_failure(obj: Manifest, shortfall: Pending) -> Pending:
    failure = condition(obj, "ReplicaFailure", "True")
    return Pending(f"{shortfall.reason}; {cause(failure)}", failing=True) if failure else shortfall
