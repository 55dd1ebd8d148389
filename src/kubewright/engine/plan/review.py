"""The one way from steps to a plan: find the losses, run every guard, and mask."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from kubewright.contracts.view import Session
from kubewright.engine.plan import deprecations
from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.guards import GUARDS
from kubewright.engine.plan.guards.problem import Guard, Problem, Reason
from kubewright.engine.plan.losses import with_losses
from kubewright.engine.plan.overwrites import with_overwritten_values
from kubewright.engine.plan.present import shown_changes
from kubewright.engine.session import other_namespaces_hint
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.plan import Plan


class Reviewed(Struct, frozen=True):
    changes: ChangeSet
    plan: Plan
    lacking_consent: tuple[KubewrightError, ...]
    """The plan may be shown, but with any of these it must not be carried out."""


async def run_guards(changes: ChangeSet, more_guards: Sequence[Guard] = ()) -> list[Problem]:
    return [problem for guard in (*GUARDS.values(), *more_guards) for problem in await guard(changes)]


def refusals(problems: list[Problem]) -> list[KubewrightError]:
    return [problem.error for problem in problems if problem.reason is not Reason.DATA_LOSS]


async def review(session: Session, changes: ChangeSet, more_guards: Sequence[Guard] = ()) -> Reviewed:
    """Raises what the guards refuse."""
    changes = replace(changes, steps=await with_losses(session, with_overwritten_values(changes, session.registry)))
    problems = await run_guards(changes, more_guards)
    raise_all(refusals(problems))
    return Reviewed(changes, await _plan(session, changes), tuple(problem.error for problem in problems))


async def _plan(session: Session, changes: ChangeSet) -> Plan:
    shown, stack = shown_changes(changes, session.secrets), session.journal.stack
    is_new = not session.journal.exists and bool(changes.desired or changes.deferred)
    hint = await other_namespaces_hint(session) if is_new and changes.round is Round.FIRST else None
    return Plan(
        str(stack),
        f"{_clusters_in_words(session, changes)}, namespace {stack.namespace}",
        tuple(change for change in shown if change.action != "unchanged"),
        tuple(change for change in shown if change.action == "unchanged"),
        (*filter(None, [hint]), *changes.caveats, *deprecations.notes(session, changes)),
        is_new,
    )


def _clusters_in_words(session: Session, changes: ChangeSet) -> str:
    connections = (cluster.client.connection for cluster in session.connections.connected)
    names = [f"{found.context} ({found.server})" if found.context else found.server for found in connections]
    clouds = filter(None, (session.registry.cloud_of(step.record.type) for step in changes.steps))
    return ", ".join(names or dict.fromkeys(cloud.title for cloud in clouds)) or "no cluster yet"
