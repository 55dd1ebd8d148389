"""Why a wait failed, from whatever the user may read: Pods, warning events, logs and finalizers."""

import asyncio
from contextlib import suppress

from kubewright.cluster.waiting import related
from kubewright.cluster.waiting.feeds import namespace_of
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube.client import Client
from kubewright.readiness.pods import telling_logs
from kubewright.readiness.rollouts import troubled
from kubewright.readiness.status import cause, condition, conditions, has_status, is_terminating, name_of

_PATIENCE_SECONDS = 10
_MOST_PODS, _MOST_EVENTS, _LOG_LINES = 3, 6, 15


async def explain(client: Client, lookout: Lookout, obj: Manifest, reason: str) -> str:
    """Nothing is cut within a line: a part of a secret would escape masking."""
    lines = [reason]
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            pods = await lookout.settled(lambda: related.pods(lookout, obj))
            lines += _section("Pods", _pod_lines(obj, pods, reason))
            unwell = _unwell(obj, pods)
            lines += _section("Events", await lookout.settled(lambda: _event_lines(lookout, obj, unwell)))
            lines += await _log_section(client, unwell)
    return "\n".join(lines)


def holding(obj: Manifest) -> str:
    """What keeps a deleted object in place."""
    if key_of(obj).group_kind == ("", "Namespace"):
        stalls = [entry.get("message") or cause(entry) for entry in conditions(obj) if has_status(entry, "True")]
        if stalls:
            return "; ".join(stalls)
    finalizers = obj["metadata"].get("finalizers")
    if finalizers == ["foregroundDeletion"]:
        return "what it owns is still being deleted (finalizer foregroundDeletion)"
    if finalizers:
        return f"held by the {'finalizer' if len(finalizers) == 1 else 'finalizers'} {', '.join(finalizers)}"
    return "terminating"


def _unwell(obj: Manifest, pods: list[Manifest]) -> list[Manifest]:
    unready = (pod for pod in pods if not condition(pod, "Ready", "True") and not is_terminating(pod))
    running = [pod for pod in unready if dig(pod, "status", "phase") != "Succeeded"]
    return ([pod for pod, _ in troubled(obj, pods)] or running)[:_MOST_PODS]


def _pod_lines(obj: Manifest, pods: list[Manifest], said: str) -> list[str]:
    names_by_reason: dict[str, list[str]] = {}
    for pod, problem in troubled(obj, pods):
        names_by_reason.setdefault(problem.reason, []).append(name_of(pod))
    lines = [
        f"{name}{f' and {len(others)} more' if others else ''}: {'as above' if reason in said else reason}"
        for reason, (name, *others) in names_by_reason.items()
        if others or reason not in said
    ]
    return lines[:_MOST_PODS]


def _event_lines(lookout: Lookout, obj: Manifest, pods: list[Manifest]) -> list[str]:
    involved = [obj, *pods]
    if key_of(obj).group_kind == related.DEPLOYMENT and (current := related.replica_set(lookout, obj)):
        involved.append(current)
    warnings = [event for one in involved for event in related.events(lookout, one, "type=Warning") or ()]
    latest_by_cause = {cause(event): event for event in sorted(warnings, key=_last_seen)}
    return [_event_line(event) for event in sorted(latest_by_cause.values(), key=_last_seen)[-_MOST_EVENTS:]]


def _event_line(event: Manifest) -> str:
    times = dig(event, "series", "count") or event.get("count") or 1
    about = event["involvedObject"]
    return f"{about.get('kind')} {about.get('name')}: {cause(event)}" + (f" ({times} times)" if times > 1 else "")


def _last_seen(event: Manifest) -> str:
    return dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or ""


async def _log_section(client: Client, pods: list[Manifest]) -> list[str]:
    for pod in pods:
        if source := telling_logs(pod):
            with suppress(KubewrightError):
                text = await client.logs(
                    namespace_of(pod), name_of(pod), source.container, tail=_LOG_LINES, previous=source.previous
                )
                if text.strip():
                    return _section(f"Last log lines of {name_of(pod)}, {source.container}", text.rstrip().split("\n"))
    return []


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []
