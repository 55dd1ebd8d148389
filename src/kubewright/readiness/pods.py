"""What is wrong with a Pod, in words."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.events import about_container, last_seen, latest
from kubewright.readiness.status import cause, condition, joined, name_of, seconds

IMAGE_REMEDY = "Correct the image's name or tag. If you have pushed it since, delete the Pod to make it try again now."
_STARTING = {None, "ContainerCreating", "PodInitializing"}
_PULL_FAILED = {"ErrImagePull", "ImagePullBackOff"}
_UNUSABLE_IMAGE = {"InvalidImageName", "ErrImageNeverPull"}
_SETUP_EVENTS = ("FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox")
# As containerd, CRI-O and Docker word it. "Does not exist or may require authorization" is left out on purpose:
# a pull secret may still arrive.
_NO_SUCH_IMAGE = re.compile(r"code = NotFound|manifest unknown|name unknown|: not found|manifest for \S+ not found")
# A server that is still starting refuses connections or answers 503. One that answers 404 has the wrong probe.
_WRONG_PROBE = re.compile(r"statuscode: 4\d\d|executable file not found")


class LogSource(Struct, frozen=True):
    container: str
    previous: bool


class Trouble(Struct, frozen=True):
    reason: str
    hopeless: bool = False
    """Only a change of the Pod's spec can mend it."""
    failing: bool = True
    """False where the Pod may only be slow."""
    log: LogSource | None = None
    """The run of a container whose output explains it."""
    ended_at: float = math.inf
    """When that run ended."""

    @property
    def is_crash(self) -> bool:
        return self.ended_at != math.inf


class PodTrouble(NamedTuple):
    pod: Manifest
    trouble: Trouble

    def __str__(self) -> str:
        return f"Pod {name_of(self.pod)}: {self.trouble.reason}"


def trouble(pod: Manifest, warnings: Sequence[Manifest] = ()) -> Trouble | None:
    """Return the worst of a Pod's problems, or None if it is well or merely starting. `warnings` are its Events."""
    status = pod.get("status") or {}
    if status.get("phase") == "Succeeded":
        return None
    if status.get("phase") == "Failed" and status.get("reason"):
        return Trouble(cause(status))
    if unscheduled := condition(pod, "PodScheduled", "False"):
        return Trouble(joined("cannot be scheduled", unscheduled.get("message") or unscheduled.get("reason")))
    found = [problem for container in containers(pod) if (problem := _container_trouble(pod, container, warnings))]
    if found:
        # The first failure is the cause: a sidecar is killed after its main container ends. Ties go to the main one.
        return min(found, key=lambda problem: (not problem.hopeless, problem.ended_at, not problem.failing))
    if status.get("phase") == "Failed":
        return Trouble(joined("the Pod failed", status.get("message")))
    return _setup_trouble(pod, warnings)


def running_container(pod: Manifest) -> LogSource | None:
    """Choose whose output to show for a Pod that has no known problem: an unready container's, if one runs."""
    running = [container for container in containers(pod) if dig(container, "state", "running")]
    running.sort(key=lambda container: bool(container.get("ready")))
    return LogSource(running[0]["name"], previous=False) if running else None


def containers(pod: Manifest) -> Iterator[Manifest]:
    """Yield the status of each main container, then of each init container and sidecar."""
    for listing in ("containerStatuses", "initContainerStatuses"):
        yield from dig(pod, "status", listing) or ()


def lasting_containers(pod_spec: Manifest) -> list[Manifest]:
    """Return the main containers and sidecars, which run for as long as the Pod does."""
    sidecars = [entry for entry in pod_spec.get("initContainers") or () if entry.get("restartPolicy") == "Always"]
    return [*pod_spec.get("containers", ()), *sidecars]


def title(pod: Manifest, name: str) -> str:
    """Such as `container app`, `sidecar proxy` or `init container setup`."""
    for entry in dig(pod, "spec", "initContainers") or ():
        if entry["name"] == name:
            return f"sidecar {name}" if entry.get("restartPolicy") == "Always" else f"init container {name}"
    return f"container {name}"


def ending(terminated: Manifest) -> str:
    if terminated.get("reason") == "OOMKilled":
        return "ran out of memory (OOMKilled)"
    return joined(f"exited with code {terminated.get('exitCode')}", terminated.get("message"))


def _container_trouble(pod: Manifest, container: Manifest, warnings: Sequence[Manifest]) -> Trouble | None:
    name = container["name"]
    waiting = dig(container, "state", "waiting") or {}
    ended, ended_before = dig(container, "state", "terminated"), dig(container, "lastState", "terminated")

    def crash(words: str, run: Manifest | None) -> Trouble:
        log, ended_at = LogSource(name, previous=not ended), seconds(dig(run, "finishedAt"))
        return Trouble(f"{title(pod, name)} {words}", log=log, ended_at=ended_at)

    if waiting.get("reason") in _PULL_FAILED | _UNUSABLE_IMAGE:
        return _image_trouble(pod, container, about_container(warnings, name))
    if waiting.get("reason") == "CrashLoopBackOff":
        return crash(joined("keeps crashing (CrashLoopBackOff)", ended_before and ending(ended_before)), ended_before)
    if waiting.get("reason") not in _STARTING:
        return Trouble(f"{title(pod, name)} cannot start: {cause(waiting)}")
    if ended:
        return crash(ending(ended), ended) if ended.get("exitCode") or _must_stay_up(pod, name) else None
    if container.get("ready"):
        return None
    if ended_before:
        return crash(f"restarted after it {ending(ended_before)}", ended_before)
    return _probe_trouble(pod, container, about_container(warnings, name))


def _must_stay_up(pod: Manifest, name: str) -> bool:
    lasting = (entry["name"] for entry in lasting_containers(pod["spec"]))
    return pod["spec"].get("restartPolicy") == "Always" and name in lasting


def _image_trouble(pod: Manifest, container: Manifest, warnings: Sequence[Manifest]) -> Trouble:
    waiting, name = container["state"]["waiting"], container["name"]
    declared = (*(dig(pod, "spec", "initContainers") or ()), *(dig(pod, "spec", "containers") or ()))
    image = next((entry.get("image") for entry in declared if entry["name"] == name), None)
    words = cause(waiting)
    # Before 1.32 a kubelet's back-off message stops after the image's name, and only an Event has the cause.
    if waiting.get("message") == f'Back-off pulling image "{image}"':
        failures = [
            event for event in warnings if event.get("message", "").startswith(f'Failed to pull image "{image}"')
        ]
        words = joined(words, dig(latest(failures, "Failed"), "message"))
    # An image can be changed in place, and the status then speaks of the old one for a while.
    is_current = image == container.get("image") or f'"{image}"' in words
    is_missing = waiting["reason"] in _UNUSABLE_IMAGE or _NO_SUCH_IMAGE.search(words) is not None
    return Trouble(f"{title(pod, name)} cannot get its image: {words}", hopeless=is_current and is_missing)


def _probe_trouble(pod: Manifest, container: Manifest, warnings: Sequence[Manifest]) -> Trouble | None:
    running, event = dig(container, "state", "running"), latest(warnings, "Unhealthy")
    if not running or not event or last_seen(event) < seconds(running.get("startedAt")):
        return None
    answer = event.get("message", "").strip()
    return Trouble(
        f"{title(pod, container['name'])} is not ready: {answer}",
        failing=_WRONG_PROBE.search(answer) is not None,
        log=LogSource(container["name"], previous=False),
    )


def _setup_trouble(pod: Manifest, warnings: Sequence[Manifest]) -> Trouble | None:
    """Volumes and the network are set up before any container starts, and fail only in Events."""
    if condition(pod, "PodReadyToStartContainers", "True"):
        return None
    if any(not dig(container, "state", "waiting") for container in containers(pod)):
        return None
    event = latest(warnings, *_SETUP_EVENTS)
    return Trouble(f"cannot start: {cause(event)}") if event else None
