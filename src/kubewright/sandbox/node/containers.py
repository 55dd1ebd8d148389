"""A container's state as a function of its script and of time, in a kubelet's words."""

import math
import time

from msgspec import Struct

from kubewright.graph.values import Manifest
from kubewright.sandbox.node.script import Script

ENDINGS = {"crash": ("Error", 1), "exit": ("Error", 1), "oom": ("OOMKilled", 137)}
LONGEST_BACK_OFF = 300


class State(Struct, frozen=True):
    script: Script
    state: Manifest
    ready: bool = False
    restarts: int = 0
    last: Manifest = {}
    warnings: tuple[tuple[str, str], ...] = ()
    """The reason and message of each Event that a kubelet would record."""
    lasts: float = math.inf
    """Seconds until it changes."""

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


def terminated(at: float, reason: str = "Completed", code: int = 0) -> Manifest:
    return {"terminated": {"reason": reason, "exitCode": code, "startedAt": timestamp(at), "finishedAt": timestamp(at)}}


def state_of(script: Script, pod: Manifest, began: float, age: float) -> State:
    """The state `age` seconds after the container's turn came at `began`."""
    if script.mistake:
        state = waiting("CreateContainerConfigError", script.mistake)
        return State(script, state, warnings=(("Failed", f"Error: {script.mistake}"),))
    if age < script.delay:
        return State(script, waiting("ContainerCreating"), lasts=script.delay - age)
    began, age = began + script.delay, age - script.delay
    policy = "Always" if script.role == "sidecar" else pod["spec"]["restartPolicy"]
    running = {"running": {"startedAt": timestamp(began)}}
    match script.failure:
        case "invalid-image":
            return _invalid_image(script)
        case "image-pull":
            return _unpullable(script, age)
        case "unready":
            probe = "Readiness probe failed: HTTP probe failed with statuscode: 503"
            return State(script, running, warnings=(("Unhealthy", probe),))
        case str(failure):
            ending = terminated(began, *ENDINGS[failure])
            return State(script, ending) if policy == "Never" else _crash_loop(script, pod, ending, age)
    if script.role == "init" or policy != "Always":
        return State(script, terminated(began), ready=script.role == "init")
    return State(script, running, ready=True)


def _invalid_image(script: Script) -> State:
    message = (
        f'Failed to apply default image tag "{script.image}": '
        f'couldn\'t parse image name "{script.image}": invalid reference format'
    )
    warnings = ("InspectFailed", message), ("Failed", "Error: InvalidImageName")
    return State(script, waiting("InvalidImageName", message), warnings=warnings)


def _unpullable(script: Script, age: float) -> State:
    image = script.image
    cause = (
        f'rpc error: code = NotFound desc = failed to pull and unpack image "{image}": '
        f'failed to resolve reference "{image}": {image}: not found'
    )
    if age < 1:
        warnings = ("Failed", f'Failed to pull image "{image}": {cause}'), ("Failed", "Error: ErrImagePull")
        return State(script, waiting("ErrImagePull", cause), warnings=warnings, lasts=1 - age)
    state = waiting("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {cause}')
    return State(script, state, warnings=(("Failed", "Error: ImagePullBackOff"),))


def _crash_loop(script: Script, pod: Manifest, ending: Manifest, age: float) -> State:
    """The first restart is immediate. Then the back-off doubles, from 1 s where a kubelet starts from 10 s."""
    restarts, back_off = 1, 1
    while age >= back_off:
        restarts, age, back_off = restarts + 1, age - back_off, min(back_off * 2, LONGEST_BACK_OFF)
    where = "{name}_{namespace}({uid})".format_map(pod["metadata"])
    state = waiting("CrashLoopBackOff", f"back-off {back_off}s restarting failed container={script.name} pod={where}")
    warning = "BackOff", f"Back-off restarting failed container {script.name} in pod {where}"
    return State(script, state, restarts=restarts, last=ending, warnings=(warning,), lasts=back_off - age)
