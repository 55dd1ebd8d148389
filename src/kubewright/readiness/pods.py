"""What is wrong with a Pod, in words."""

import re
from collections.abc import Iterator

from msgspec import Struct

from kubewright.graph.values import Manifest, dig
from kubewright.readiness.status import cause, condition, joined

IMAGE_REMEDY = "Correct the image's name or tag. If you have pushed it since, delete the Pod to make it try again now."
_STARTING = {None, "ContainerCreating", "PodInitializing"}
_PULLING = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
# As containerd, CRI-O and Docker word it. "Does not exist or may require authorization" is left out on purpose:
# a pull secret may still arrive.
_NO_SUCH_IMAGE = re.compile(r"code = NotFound|manifest unknown|name unknown|: not found|manifest for \S+ not found")


class Trouble(Struct, frozen=True):
    reason: str
    hopeless: bool = False
    """Only a change of the Pod's spec can mend it."""


class LogSource(Struct, frozen=True):
    container: str
    previous: bool


def trouble(pod: Manifest) -> Trouble | None:
    """The worst of a Pod's problems. None for a Pod that is well or merely starting."""
    status = pod.get("status") or {}
    if status.get("phase") == "Succeeded":
        return None
    if status.get("phase") == "Failed" and status.get("reason"):
        return Trouble(cause(status))
    if unscheduled := condition(pod, "PodScheduled", "False"):
        return Trouble(joined("cannot be scheduled", unscheduled.get("message") or unscheduled.get("reason")))
    found = [problem for container in _containers(pod) if (problem := _container_trouble(pod, container))]
    if not found and status.get("phase") == "Failed":
        return Trouble(joined("the Pod failed", status.get("message")))
    return max(found, key=lambda problem: problem.hopeless, default=None)


def telling_logs(pod: Manifest) -> LogSource | None:
    """The container whose output best explains why the Pod is not ready: one that crashed, else one that runs."""
    unready = [container for container in _containers(pod) if not container.get("ready")]
    for container in unready:
        if dig(container, "state", "terminated", "exitCode"):
            return LogSource(container["name"], previous=False)
        if dig(container, "lastState", "terminated") and not dig(container, "state", "terminated"):
            return LogSource(container["name"], previous=True)
    running = (container for container in (*unready, *_containers(pod)) if dig(container, "state", "running"))
    return next((LogSource(container["name"], previous=False) for container in running), None)


def _containers(pod: Manifest) -> Iterator[Manifest]:
    for listing in ("initContainerStatuses", "containerStatuses"):
        yield from dig(pod, "status", listing) or ()


def _container_trouble(pod: Manifest, container: Manifest) -> Trouble | None:
    name = f"container {container['name']}"
    waiting = dig(container, "state", "waiting") or {}
    ended, ended_before = dig(container, "state", "terminated"), dig(container, "lastState", "terminated")
    if waiting.get("reason") in _PULLING:
        hopeless = _is_unobtainable(waiting) and _concerns_current_image(pod, container, waiting)
        return Trouble(f"{name} cannot get its image: {cause(waiting)}", hopeless)
    if waiting.get("reason") == "CrashLoopBackOff":
        return Trouble(joined(f"{name} keeps crashing (CrashLoopBackOff)", ended_before and _ending(ended_before)))
    if waiting.get("reason") not in _STARTING:
        return Trouble(f"{name} cannot start: {cause(waiting)}")
    if ended:
        return Trouble(f"{name} {_ending(ended)}") if ended.get("exitCode") else None
    if ended_before and not container.get("ready"):
        return Trouble(f"{name} restarted after it {_ending(ended_before)}")
    return None


def _is_unobtainable(waiting: Manifest) -> bool:
    if waiting["reason"] == "ImagePullBackOff":
        return _NO_SUCH_IMAGE.search(waiting.get("message", "")) is not None
    return bool(waiting["reason"] != "ErrImagePull")


def _concerns_current_image(pod: Manifest, container: Manifest, waiting: Manifest) -> bool:
    """An image can be changed in place, and the status then speaks of the old one for a while."""
    declared = (*(dig(pod, "spec", "initContainers") or ()), *(dig(pod, "spec", "containers") or ()))
    image = next((entry.get("image") for entry in declared if entry["name"] == container["name"]), None)
    return image == container.get("image") or f'"{image}"' in waiting.get("message", "")


def _ending(terminated: Manifest) -> str:
    if terminated.get("reason") == "OOMKilled":
        return "ran out of memory (OOMKilled)"
    return joined(f"exited with code {terminated.get('exitCode')}", terminated.get("message"))
