"""A Pod's status as a function of its spec and of time."""

import zlib
from datetime import datetime

from msgspec import Struct

from kubewright.graph.values import Manifest
from kubewright.sandbox.node.containers import ContainerState, state_of, terminated, timestamp, waiting
from kubewright.sandbox.node.script import scripts
from kubewright.sandbox.settings import LOOPBACK


class PodReport(Struct, frozen=True):
    status: Manifest
    containers: list[ContainerState]

    @property
    def changes_in(self) -> float:
        return min(container.changes_in for container in self.containers)


def report(pod: Manifest, now: float) -> PodReport:
    start_time = pod["status"].get("startTime") or timestamp(now)
    states = _states(pod, datetime.fromisoformat(start_time).timestamp(), now)
    if "deletionTimestamp" in pod["metadata"]:
        # A kubelet stops what runs before it lets the Pod go; the Job controller waits for that.
        states = [_stopped(state, now) for state in states]
    phase = _phase(states)
    if phase in ("Succeeded", "Failed"):
        states = [_stopped(state, now) if "running" in state.state else state for state in states]
    address = _address(pod)
    status = {
        "phase": phase,
        "startTime": start_time,
        "hostIP": LOOPBACK,
        "hostIPs": [{"ip": LOOPBACK}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": _conditions(pod, states, phase, now),
        "containerStatuses": [state.status() for state in states if state.script.role == "main"],
    }
    if initial := [state.status() for state in states if state.script.role != "main"]:
        status["initContainerStatuses"] = initial
    return PodReport(status, states)


def _states(pod: Manifest, began: float, now: float) -> list[ContainerState]:
    states: list[ContainerState] = []
    blocked = False
    for script in scripts(pod):
        if blocked:
            states.append(ContainerState(script, waiting("PodInitializing")))
            continue
        # The start time is rounded down to a second. Counting from the next one keeps a delay from falling short.
        states.append(state := state_of(script, pod, began, max(0, now - began - 1)))
        if script.role != "main":
            began += script.delay
            blocked = not _lets_others_start(state)
    return states


def _lets_others_start(state: ContainerState) -> bool:
    if state.script.role == "sidecar":
        return "running" in state.state or state.restarts > 0
    return state.exit_code == 0


def _stopped(state: ContainerState, now: float) -> ContainerState:
    if state.exit_code is not None:
        return state
    ending = terminated(now) if "running" in state.state else terminated(now, "ContainerStatusUnknown", 137)
    return ContainerState(state.script, ending, restarts=state.restarts, last=state.last)


def _phase(states: list[ContainerState]) -> str:
    main = [state for state in states if state.script.role == "main"]
    if any(state.exit_code for state in states if state.script.role != "main"):
        return "Failed"
    if all(state.exit_code is not None for state in main):
        return "Failed" if any(state.exit_code for state in main) else "Succeeded"
    return "Pending" if any("waiting" in state.state and not state.restarts for state in main) else "Running"


def _conditions(pod: Manifest, states: list[ContainerState], phase: str, now: float) -> list[Manifest]:
    known = {condition["type"]: condition for condition in pod["status"].get("conditions", [])}
    incomplete = [
        state.script.name for state in states if state.script.role != "main" and not _lets_others_start(state)
    ]
    unready = [state.script.name for state in states if state.script.role != "init" and not state.ready]
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", [])]
    closed = [gate for gate in gates if known.get(gate, {}).get("status") != "True"]

    def obstacle(reason: str, words: str, names: list[str]) -> Manifest:
        return {"reason": reason, "message": f"{words}: [{' '.join(names)}]"} if names else {}

    containers = obstacle("ContainersNotReady", "containers with unready status", unready)
    if phase in ("Succeeded", "Failed"):
        containers = {"reason": "PodCompleted" if phase == "Succeeded" else "PodFailed"}
    for kind, why_not in {
        "Initialized": obstacle("ContainersNotInitialized", "containers with incomplete status", incomplete),
        "Ready": containers or obstacle("ReadinessGatesNotReady", "readiness gates that are not True", closed),
        "ContainersReady": containers,
        "PodScheduled": {},
    }.items():
        status, before = str(not why_not), known.get(kind, {})
        since = before.get("lastTransitionTime") if before.get("status") == status else timestamp(now)
        known[kind] = {"type": kind, "status": status, "lastProbeTime": None, "lastTransitionTime": since, **why_not}
    return list(known.values())


def _address(pod: Manifest) -> str:
    """From 198.18/16, which is set aside for testing. Endpoints may not be on loopback, and nothing dials them."""
    if pod["spec"].get("hostNetwork"):
        return "198.18.0.0"
    number = zlib.crc32(pod["metadata"]["uid"].encode())
    return f"198.18.{number >> 8 & 255}.{number % 254 + 1}"
