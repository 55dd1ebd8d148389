"""What a workload's Pods add to its verdict."""

from collections.abc import Callable, Iterable
from itertools import groupby

from msgspec.structs import replace

from kubewright.graph.statefulsets import ordinals
from kubewright.graph.values import Manifest, dig
from kubewright.readiness.pods import IMAGE_REMEDY, PodTrouble, Trouble, trouble
from kubewright.readiness.status import condition, is_observed, is_terminating, name_of
from kubewright.readiness.verdict import Broken, Pending
from kubewright.readiness.workloads import exceeded_deadline, partition, updates_on_delete

_MOST_SPANS = 8


def with_pods(
    workload: Manifest, verdict: Pending | Broken, pods: list[Manifest], troubles: list[PodTrouble]
) -> Pending | Broken:
    """Add the worst of `troubles`, which `troubled` has found among `pods`, to the workload's own verdict.

    `pods` are those that the workload owns or, for a Deployment, that its current ReplicaSet owns.
    """
    reason = verdict.reason
    if workload["kind"] == "StatefulSet" and pods and is_observed(workload):
        reason += f" ({_states_by_ordinal(workload, pods)})"
    if not troubles:
        return replace(verdict, reason=reason)
    worst = troubles[0]
    if worst.trouble.hopeless and is_current(workload, worst.pod):
        return Broken(str(worst), IMAGE_REMEDY)
    if blocker := next((found for found in troubles if _blocks_rollout(workload, found.pod)), None):
        name, namespace = name_of(blocker.pod), blocker.pod["metadata"]["namespace"]
        return Pending(
            f"stuck on Pod {name}, which is of an old revision and will not be replaced until it is deleted: "
            f"run `kubectl -n {namespace} delete pod {name}` (its PVCs are kept); {blocker.trouble.reason}",
            failing=True,
        )
    if isinstance(verdict, Broken):
        return Broken(f"{reason}; {worst}")
    return Pending(f"{reason}; {worst}", verdict.failing or worst.trouble.failing)


def troubled(
    workload: Manifest, pods: Iterable[Manifest], diagnose: Callable[[Manifest], Trouble | None] = trouble
) -> list[PodTrouble]:
    """Return the Pods that have a problem, the most telling first."""

    def rank(found: PodTrouble) -> tuple[bool, bool, bool, bool, str]:
        pod, problem = found
        ended = pod["status"].get("phase") == "Failed"
        return not is_current(workload, pod), not problem.hopeless, not problem.failing, ended, name_of(pod)

    staying = (pod for pod in pods if not is_terminating(pod))
    return sorted((PodTrouble(pod, problem) for pod in staying if (problem := diagnose(pod))), key=rank)


def is_current(workload: Manifest, pod: Manifest) -> bool:
    labels = pod["metadata"].get("labels", {})
    match workload["kind"]:
        case "StatefulSet":
            revision = dig(workload, "status", "updateRevision")
            return is_observed(workload) and labels.get("controller-revision-hash") == revision
        case "DaemonSet":
            revision = dig(workload, "metadata", "annotations", "deprecated.daemonset.template.generation")
            return bool(labels.get("pod-template-generation") == revision)
        case _:
            return True


def current_replica_set(deployment: Manifest, replica_sets: Iterable[Manifest]) -> Manifest | None:
    """Found by its template, as the controller does: the revision annotation lags during a Recreate."""
    wanted = _template(deployment)
    return next((candidate for candidate in replica_sets if _template(candidate) == wanted), None)


def blames_earlier_rollout(deployment: Manifest, current: Manifest) -> bool:
    """Whether the exceeded deadline that it reports is that of another ReplicaSet than `current`."""
    message: str = exceeded_deadline(deployment).get("message", "")
    return message.startswith("ReplicaSet ") and f'"{name_of(current)}"' not in message


def _template(owner: Manifest) -> Manifest:
    template: Manifest = owner["spec"]["template"]
    return template | {"metadata": template["metadata"] | {"labels": _without_hash(template["metadata"])}}


def _without_hash(metadata: Manifest) -> dict[str, str]:
    return {key: value for key, value in metadata.get("labels", {}).items() if key != "pod-template-hash"}


def _blocks_rollout(workload: Manifest, pod: Manifest) -> bool:
    """An ordered StatefulSet replaces no Pod while one is unready, not even that one. OnDelete never does."""
    if workload["kind"] not in ("StatefulSet", "DaemonSet") or not is_observed(workload) or is_current(workload, pod):
        return False
    if pod["status"].get("phase") == "Failed":
        return False
    if updates_on_delete(workload):
        return True
    ordered = dig(workload, "spec", "podManagementPolicy") == "OrderedReady"
    return ordered and _ordinal(pod) >= ordinals(workload).start + partition(workload)


def _states_by_ordinal(stateful_set: Manifest, pods: list[Manifest]) -> str:
    """Such as `db-0..1 old, db-2 starting`."""
    states = dict.fromkeys(ordinals(stateful_set), "to come")
    states |= {_ordinal(pod): _state(stateful_set, pod) for pod in pods}
    spans = []
    for state, run in groupby(sorted(states), key=states.__getitem__):
        low, *rest = run
        spans.append(f"{name_of(stateful_set)}-{low}{f'..{rest[-1]}' if rest else ''} {state}")
    return ", ".join(spans if len(spans) <= _MOST_SPANS else [*spans[:_MOST_SPANS], "..."])


def _state(stateful_set: Manifest, pod: Manifest) -> str:
    if is_terminating(pod):
        return "stopping"
    if condition(pod, "Ready", "True"):
        return "ready" if is_current(stateful_set, pod) else "old"
    return "failing" if trouble(pod) else "starting"


def _ordinal(pod: Manifest) -> int:
    return int(name_of(pod).rpartition("-")[2])
