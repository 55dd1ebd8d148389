"""The safety rules. Each guard sees every operation of every plan, whichever provider made it."""

from kubewright.engine.plan.guards import conflicts, data_loss, in_use, ownership, patterns, protect, still_declared
from kubewright.engine.plan.guards.problem import Guard

GUARDS: dict[str, Guard] = {
    "ownership": ownership.guard,
    "conflicts": conflicts.guard,
    "protect": protect.guard,
    "still_declared": still_declared.guard,
    "in_use": in_use.guard,
    "patterns": patterns.guard,
    "data_loss": data_loss.guard,
}
