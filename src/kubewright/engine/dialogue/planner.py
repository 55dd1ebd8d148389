"""Planning a program that has not ended, in which whatever seems to be missing may yet come."""

from collections.abc import Sequence
from typing import Any

from kubewright.contracts.steps import Requirement, Resource, Step
from kubewright.contracts.view import Session
from kubewright.engine.dialogue.calls import CallQueue
from kubewright.engine.plan import requirements
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.planner import Planner
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import namespace_key
from kubewright.graph.nodes import Graph
from kubewright.state.document import Record


class DialoguePlanner(Planner):
    def __init__(self, session: Session, program: Program, more_guards: Sequence[Guard], *, is_preview: bool) -> None:
        self.program = Program(Graph(), program.read_secret)
        super().__init__(session, self.program, more_guards)
        for cluster in session.connections.connected:
            cluster.promised.clear()  # A custom resource must wait until this run, too, has declared its CRD.
        self.calls = CallQueue(
            self._expansion,
            session.journal.records,
            self._namespace,
            session.secrets,
            session.emit,
            is_preview=is_preview,
            waits=session.settings.wait,
        )
        self.program_is_running = True
        self.refusals: list[KubewrightError] = []
        """The providers' errors in the last round. A preview leaves them to the plan that follows it."""
        self._lacking: list[KubewrightError] = []
        self._postponed: list[Resource] = []

    @property
    def is_stuck(self) -> bool:
        return bool(self._postponed or self.deferred_nodes)

    def missing(self) -> list[KubewrightError]:
        """The namespaces and kinds that resources wait for."""
        return [*self._lacking, *requirements.unmet(self.catalog, (), self._namespace)]

    async def advance(self) -> list[Step[Any]]:
        """What has no step is tried again, as it may have lacked something that has come by now."""
        postponed = self._postponed
        self.refusals, self._lacking, self._postponed = [], [], []
        steps = await super().advance()
        if postponed and not self.calls.is_preview:
            steps += (await self._ask_providers(postponed))[0]
        return steps

    async def _ask_providers(self, resources: list[Resource]) -> tuple[list[Step[Any]], list[KubewrightError]]:
        steps, errors = await super()._ask_providers(resources)
        self.refusals += errors
        for step in () if self.calls.is_preview else steps:
            if unmet := [need.error for need in step.requires if not self._is_met(need)]:
                self._lacking += unmet
                del self._progress.steps[step.key]
        self._postponed += [resource for resource in resources if resource.key not in self._progress.steps]
        return [step for step in steps if step.key in self._progress.steps], []

    def _is_met(self, need: Requirement) -> bool:
        is_state_namespace = need.key == namespace_key(self._namespace, need.key.cluster)
        return is_state_namespace or any(key in self._progress.steps for key in (need.key, *need.comes_with))

    def _unmet(self, *, failed: bool = False) -> list[KubewrightError]:
        return []

    def _leaving(self) -> list[Record]:
        return [] if self.program_is_running else super()._leaving()
