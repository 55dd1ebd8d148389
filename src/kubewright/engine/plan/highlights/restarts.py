"""Running Pods that the operation restarts."""

from collections.abc import Iterator

from kubewright.engine.plan.highlights.transition import Transition
from kubewright.graph.kinds import DAEMON_SET, DEPLOYMENT, POD, REPLICATED, STATEFUL_SET
from kubewright.graph.plan import Highlight
from kubewright.graph.values import dig

_ROLL_OUT = {DEPLOYMENT, STATEFUL_SET, DAEMON_SET}
"""A ReplicaSet's running Pods, and those of a CronJob, keep the template that they started with."""


def highlights(transition: Transition) -> Iterator[Highlight]:
    has_pods = all(dig(side, "spec", "replicas") != 0 for side in (transition.before, transition.after))
    if transition.before and has_pods and (text := _restart(transition)):
        yield Highlight("restart", text)


def _restart(transition: Transition) -> str | None:
    kind, spec = transition.key.group_kind, dig(transition.after, "spec")
    if transition.replaces_pods:
        return "Pods all stop before the new ones start" if kind in (*REPLICATED, DAEMON_SET, POD) else None
    if kind == POD:
        return "containers restart" if any(path[-1] == "image" for path in transition.changed) else None
    is_resumed = dig(transition.before, "spec", "paused") and ("spec", "paused") in transition.changed
    has_new_template = any(path[:2] == ("spec", "template") for path in transition.changed)
    if kind not in _ROLL_OUT or dig(spec, "paused") or dig(spec, "updateStrategy", "type") == "OnDelete":
        return None
    if not has_new_template:
        return "Pods restart if their template changed during the pause" if is_resumed else None
    if dig(spec, "strategy", "type") == "Recreate":
        return "Pods all stop before the new ones start"
    if partition := dig(spec, "updateStrategy", "rollingUpdate", "partition"):
        return f"Pods restart from ordinal {partition} up"
    return "Pods restart"
