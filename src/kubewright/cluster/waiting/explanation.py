"""Why a wait failed, from whatever the user may read: Pods, warning events, logs and finalizers."""

import asyncio
from contextlib import suppress

from kubewright.cluster.waiting import related
from kubewright.cluster.waiting.evidence import Evidence, Log, fetch_log
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import DEPLOYMENT, NAMESPACE, POD_TEMPLATES, SERVICE
from kubewright.graph.values import Manifest, dig
from kubewright.kube.client import Client
from kubewright.readiness.events import last_seen, since_last_write
from kubewright.readiness.pods import PodTrouble, running_container
from kubewright.readiness.status import cause, condition, conditions, has_status, is_terminating, name_of

_PATIENCE_SECONDS = 10
_MOST_PODS, _MOST_EVENTS = 3, 6


async def explain(
    client: Client, lookout: Lookout, obj: Manifest, reason: str, troubles: list[PodTrouble], evidence: Evidence
) -> str:
    """Nothing is cut within a line here: a part of a secret would escape masking, which comes later."""
    lines = [reason, *_section("Pods", _pod_lines(troubles, reason))]
    if evidence.crash and not any(found.trouble.is_crash for found in troubles):
        lines += _section("Earlier in this wait", [str(evidence.crash)])
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            unwell = [found.pod for found in troubles] or await lookout.settled(lambda: _unready_pods(lookout, obj))
            unwell = unwell[:_MOST_PODS]
            lines += _section("Events", await lookout.settled(lambda: _event_lines(lookout, obj, unwell)))
            if log := await evidence.log() or await _running_log(client, unwell):
                lines += _section(f"Last log lines of {log.pod}, {log.container}", log.text.rstrip().split("\n"))
    return "\n".join(lines)


def holding(obj: Manifest) -> str:
    """What keeps a deleted object in place."""
    if key_of(obj).group_kind == NAMESPACE:
        stalls = [entry.get("message") or cause(entry) for entry in conditions(obj) if has_status(entry, "True")]
        if stalls:
            return "; ".join(stalls)
    finalizers = obj["metadata"].get("finalizers")
    if finalizers == ["foregroundDeletion"]:
        dependents = "its Pods" if key_of(obj).group_kind in POD_TEMPLATES else "the objects that it owns"
        return f"waiting for {dependents} to be deleted"
    if finalizers:
        return f"held by the {'finalizer' if len(finalizers) == 1 else 'finalizers'} {', '.join(finalizers)}"
    return "terminating"


def _unready_pods(lookout: Lookout, obj: Manifest) -> list[Manifest]:
    is_selecting = key_of(obj).group_kind == SERVICE and dig(obj, "spec", "selector")
    pods = related.selected_pods(lookout, obj) if is_selecting else related.pods(lookout, obj)
    unready = (pod for pod in pods if not condition(pod, "Ready", "True") and not is_terminating(pod))
    return [pod for pod in unready if dig(pod, "status", "phase") != "Succeeded"]


def _pod_lines(troubles: list[PodTrouble], said: str) -> list[str]:
    names_by_reason: dict[str, list[str]] = {}
    for pod, problem in troubles:
        names_by_reason.setdefault(problem.reason, []).append(name_of(pod))
    lines = [
        f"{name}{f' and {len(others)} more' if others else ''}: {'as above' if reason in said else reason}"
        for reason, (name, *others) in names_by_reason.items()
        if others or reason not in said
    ]
    return lines[:_MOST_PODS]


def _event_lines(lookout: Lookout, obj: Manifest, pods: list[Manifest]) -> list[str]:
    involved = [obj, *pods]
    if key_of(obj).group_kind == DEPLOYMENT and (current := related.replica_set(lookout, obj)):
        involved.append(current)
    warnings = since_last_write((event for about in involved for event in related.warnings(lookout, about)), obj)
    latest_by_cause = {cause(event): event for event in sorted(warnings, key=last_seen)}
    return [_event_line(event) for event in sorted(latest_by_cause.values(), key=last_seen)[-_MOST_EVENTS:]]


def _event_line(event: Manifest) -> str:
    times = dig(event, "series", "count") or event.get("count") or 1
    about = event["involvedObject"]
    return f"{about.get('kind')} {about.get('name')}: {cause(event)}" + (f" ({times} times)" if times > 1 else "")


async def _running_log(client: Client, pods: list[Manifest]) -> Log | None:
    for pod in pods:
        if (source := running_container(pod)) and (log := await fetch_log(client, pod, source)):
            return log
    return None


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []
