"""Ready means stayed up: a container that crashes in a loop is Ready for a moment after each restart."""

from collections.abc import Iterable, Iterator, Sequence

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.events import about_container, last_seen, latest
from kubewright.readiness.pods import LogSource, Trouble, containers, ending, lasting_containers, title
from kubewright.readiness.status import condition, seconds
from kubewright.readiness.workloads import replicas

WATCH_SECONDS = 5.0
LEAST_UPTIME_SECONDS = 10
_LONGEST_CRASH_SECONDS = 300
"""A container that ran for longer than this was not in a crash loop, and need not run as long again."""
_REPORT_LAG_SECONDS = 5
"""Timestamps are rounded to seconds, and a kubelet reports an exit a little after it."""


def needs_watch(workload: Manifest) -> bool:
    """Whether nothing but time can show that this workload's or Pod's new containers work."""
    if workload["kind"] == "Pod":
        pod_spec, has_pods = workload["spec"], dig(workload, "status", "phase") != "Succeeded"
    else:
        wanted = dig(workload, "status", "desiredNumberScheduled")
        pod_spec = workload["spec"]["template"]["spec"]
        has_pods = bool(wanted if workload["kind"] == "DaemonSet" else replicas(workload))
    unprobed = any("readinessProbe" not in container for container in lasting_containers(pod_spec))
    return has_pods and unprobed and not workload["spec"].get("minReadySeconds")


def required_uptime(container: Manifest) -> float:
    """How long a container that has restarted must run before it counts as ready."""
    last_run = dig(container, "lastState", "terminated") or {}
    lasted = seconds(last_run.get("finishedAt")) - seconds(last_run.get("startedAt"))
    if lasted > _LONGEST_CRASH_SECONDS:
        return LEAST_UPTIME_SECONDS
    return max(LEAST_UPTIME_SECONDS, lasted + _REPORT_LAG_SECONDS)


def report_lag(pod: Manifest, since: float) -> float:
    """Return how late the kubelet reported that the Pod is Ready, if that was after `since`. A crash comes as late."""
    became_ready = seconds(condition(pod, "Ready", "True").get("lastTransitionTime"))
    writes = (entry for entry in pod["metadata"].get("managedFields", ()) if entry.get("subresource") == "status")
    lag = max((seconds(entry.get("time")) for entry in writes), default=0) - became_ready
    # A single second may be only the rounding of the two timestamps.
    return lag if became_ready >= since and lag > 1 else 0


def unreported_crash(pod: Manifest, warnings: Sequence[Manifest]) -> Trouble | None:
    """A busy kubelet's Event that it backs off from a restart can come many seconds before its status does."""
    for container in containers(pod):
        running, name = dig(container, "state", "running"), container["name"]
        event = latest(about_container(warnings, name), "BackOff")
        if running and event and last_seen(event) > seconds(running.get("startedAt")):
            return Trouble(f"{title(pod, name)} keeps crashing: {event.get('message')}")
    return None


class Uptimes:
    """Follows restarted containers through one wait. All times are seconds since the epoch on the caller's clock.

    A run that starts during the wait is timed from when it is first seen, so that the node's clock does not matter.
    """

    def __init__(self) -> None:
        self._settles_at: dict[tuple[str, str, int], float] = {}
        self._is_first_look = True
        self._now = 0.0

    def observe(self, pods: Iterable[Manifest], now: float) -> None:
        for pod in pods:
            for container in _restarted(pod):
                if running := dig(container, "state", "running"):
                    started = min(now, seconds(running.get("startedAt"))) if self._is_first_look else now
                    self._settles_at.setdefault(_run_id(pod, container), started + required_uptime(container))
        self._is_first_look, self._now = False, now

    def seconds_to_next_change(self) -> float | None:
        return min((moment - self._now for moment in self._settles_at.values() if moment > self._now), default=None)

    def trouble(self, pod: Manifest) -> Trouble | None:
        """Name a container of an observed Pod that runs again, but has not yet stayed up for long enough."""
        for container in _restarted(pod):
            if dig(container, "state", "running") and self._settles_at.get(_run_id(pod, container), 0) > self._now:
                name, restarts = container["name"], container["restartCount"]
                last_run = dig(container, "lastState", "terminated")
                words = f"{title(pod, name)} restarted {'once' if restarts == 1 else f'{restarts} times'}"
                if last_run:
                    words += f" after it {ending(last_run)}"
                return Trouble(
                    f"{words}, and has to stay up for {required_uptime(container):g}s",
                    failing=restarts > 1,
                    log=LogSource(name, previous=True),
                    ended_at=seconds(dig(last_run, "finishedAt")),
                )
        return None


def _restarted(pod: Manifest) -> Iterator[Manifest]:
    for container in containers(pod):
        lasting = (entry["name"] for entry in lasting_containers(pod["spec"]))
        if container.get("restartCount") and container["name"] in lasting:
            yield container


def _run_id(pod: Manifest, container: Manifest) -> tuple[str, str, int]:
    return pod["metadata"]["uid"], container["name"], container["restartCount"]
