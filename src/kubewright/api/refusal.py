"""The error of a plan that a policy refuses."""

from collections.abc import Iterable

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.plan import Plan


class PlanRefused(Problems):
    """`errors` has one for each policy that refuses `plan`."""

    def __init__(self, plan: Plan, errors: Iterable[KubewrightError]) -> None:
        super().__init__(errors)
        self.plan = plan
