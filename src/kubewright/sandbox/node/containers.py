"""A container's state as a function of its script and of time, in a kubelet's words."""

import math
import time

from msgspec import Struct

from kubewright.graph.values import Manifest
from kubewright.sandbox.node.script import Script

ENDINGS = {"crash": ("Error", 1), "exit": ("Error", 1), "oom": ("OOMKilled", 137)}
LONGEST_BACK_OFF = 300
CRASH_AFTER_SECONDS = 1


class ContainerState(Struct, frozen=True):
    script: Script
    state: Manifest
    ready: bool = False
    restarts: int = 0
    last: Manifest = {}
    warnings: tuple[tuple[str, str], ...] = ()
    """The reason and message of each Event that a kubelet would record."""
    changes_in: float = math.inf
    """The seconds until the state changes."""

    @property
    def exit_code(self) -> int | None:
        code: int | None = self.state.get("terminated", {}).get("exitCode")
        return code

    def status(self) -> Manifest:
        return {
            "name": self.script.name,
            "image": self.script.image,
            "imageID": "",
            "state": self.state,
            "lastState": self.last,
            "ready": self.ready,
            "started": "running" in self.state,
            "restartCount": self.restarts,
        }


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def waiting(reason: str, message: str | None = None) -> Manifest:
    return {"waiting": {"reason": reason} | ({"message": message} if message else {})}


def running(since: float) -> Manifest:
    return {"running": {"startedAt": timestamp(since)}}


def terminated(started: float, reason: str = "Completed", code: int = 0, after: float = 0) -> Manifest:
    times = {"startedAt": timestamp(started), "finishedAt": timestamp(started + after)}
    return {"terminated": {"reason": reason, "exitCode": code, **times}}


def state_of(script: Script, pod: Manifest, began: float, age: float) -> ContainerState:
    """Return the state `age` seconds after `began`, when the container was due to start."""
    if script.annotation_error:
        state = waiting("CreateContainerConfigError", script.annotation_error)
        return ContainerState(script, state, warnings=(("Failed", f"Error: {script.annotation_error}"),))
    if age < script.delay:
        return ContainerState(script, waiting("ContainerCreating"), changes_in=script.delay - age)
    began, age = began + script.delay, age - script.delay
    policy = "Always" if script.role == "sidecar" else pod["spec"]["restartPolicy"]
    match script.failure:
        case "invalid-image":
            return _invalid_image(script)
        case "image-pull" | "unreachable-registry":
            return _unpullable(script, age)
        case "unready":
            probe = "Readiness probe failed: HTTP probe failed with statuscode: 503"
            return ContainerState(script, running(began), warnings=(("Unhealthy", probe),))
        case str(failure) if policy == "Never":
            return ContainerState(script, terminated(began, *ENDINGS[failure]))
        case str(failure):
            return _crash_loop(script, pod, ENDINGS[failure], began, age)
    if script.role == "init" or policy != "Always":
        return ContainerState(script, terminated(began), ready=script.role == "init")
    return ContainerState(script, running(began), ready=True)


def _invalid_image(script: Script) -> ContainerState:
    message = (
        f'Failed to apply default image tag "{script.image}": '
        f'couldn\'t parse image name "{script.image}": invalid reference format'
    )
    warnings = ("InspectFailed", message), ("Failed", "Error: InvalidImageName")
    return ContainerState(script, waiting("InvalidImageName", message), warnings=warnings)


def _unpullable(script: Script, age: float) -> ContainerState:
    image = script.image
    code, detail = "NotFound", f"{image}: not found"
    if script.failure == "unreachable-registry":
        host = image.partition("/")[0].partition(":")[0]
        code, detail = "Unknown", f"failed to do request: dial tcp: lookup {host}: no such host"
    cause = (
        f'rpc error: code = {code} desc = failed to pull and unpack image "{image}": '
        f'failed to resolve reference "{image}": {detail}'
    )
    if age < 1:
        warnings = ("Failed", f'Failed to pull image "{image}": {cause}'), ("Failed", "Error: ErrImagePull")
        return ContainerState(script, waiting("ErrImagePull", cause), warnings=warnings, changes_in=1 - age)
    state = waiting("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {cause}')
    return ContainerState(script, state, warnings=(("Failed", "Error: ImagePullBackOff"),))


def _crash_loop(script: Script, pod: Manifest, failure: tuple[str, int], began: float, age: float) -> ContainerState:
    """Each run lasts a second, and is Ready meanwhile unless it has a probe.

    The first restart is immediate. Then the back-off doubles, from 1 s where a kubelet starts from 10 s.
    """
    restarts, back_off, last = 0, 0, Manifest()
    while age >= (cycle := CRASH_AFTER_SECONDS + back_off):
        last = terminated(began, *failure, after=CRASH_AFTER_SECONDS)
        restarts, began, age = restarts + 1, began + cycle, age - cycle
        back_off = min(back_off * 2 or 1, LONGEST_BACK_OFF)
    if age < CRASH_AFTER_SECONDS:
        ready = script.role != "init" and not script.has_probe
        return ContainerState(script, running(began), ready, restarts, last, changes_in=CRASH_AFTER_SECONDS - age)
    where = "{name}_{namespace}({uid})".format_map(pod["metadata"])
    state = waiting("CrashLoopBackOff", f"back-off {back_off}s restarting failed container={script.name} pod={where}")
    warning = "BackOff", f"Back-off restarting failed container {script.name} in pod {where}"
    last = terminated(began, *failure, after=CRASH_AFTER_SECONDS)
    return ContainerState(script, state, restarts=restarts, last=last, warnings=(warning,), changes_in=cycle - age)
