"""The one way from steps to a plan: find the losses, run every guard, mask, and ask the user's policies."""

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
from kubewright.engine.plan.present import shown_changes, shown_outputs
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.plan import Plan


class Reviewed(Struct, frozen=True):
    changes: ChangeSet
    plan: Plan
    lacking_consent: tuple[KubewrightError, ...]
    """The plan may be shown, but with any of these it must not be carried out."""
    refusals: tuple[KubewrightError, ...] = ()
    """Those of them that come from policies. No option of the run lifts these."""


async def run_guards(changes: ChangeSet, more_guards: Sequence[Guard] = ()) -> list[Problem]:
    return [problem for guard in (*GUARDS.values(), *more_guards) for problem in await guard(changes)]


def refusals(problems: list[Problem]) -> list[KubewrightError]:
    return [problem.error for problem in problems if problem.reason is not Reason.DATA_LOSS]


async def review(session: Session, changes: ChangeSet, more_guards: Sequence[Guard] = ()) -> Reviewed:
    """Raises what the guards refuse."""
    changes = replace(changes, steps=await with_losses(session, with_overwritten_values(changes, session.registry)))
    problems = await run_guards(changes, more_guards)
    raise_all(refusals(problems))
    reviewed = Reviewed(changes, _plan(session, changes), tuple(problem.error for problem in problems))
    is_empty_late_plan = changes.round is Round.LATE and not reviewed.plan.changes
    return await _judged(session, reviewed) if session.settings.policies and not is_empty_late_plan else reviewed


async def _judged(session: Session, reviewed: Reviewed) -> Reviewed:
    from kubewright.engine.plan.guards.policies import judge

    plan = for_policies = reviewed.plan
    if (settings := reviewed.changes.settings).show_secrets:
        masking = replace(reviewed.changes, settings=replace(settings, show_secrets=False))
        for_policies = _with_changes(plan, masking, session)
    refused, notes = await judge(for_policies, session.settings, session.secrets)
    plan = replace(plan, notes=(*plan.notes, *notes))
    return Reviewed(reviewed.changes, plan, (*refused, *reviewed.lacking_consent), tuple(refused))


def _plan(session: Session, changes: ChangeSet) -> Plan:
    stack = session.journal.stack
    is_new = not session.journal.exists and bool(changes.desired or changes.deferred)
    plan = Plan(
        str(stack),
        f"{_clusters_in_words(session, changes)}, namespace {stack.namespace}",
        changes=(),
        notes=(*changes.caveats, *deprecations.notes(session, changes)),
        new_stack=is_new,
    )
    return _with_changes(plan, changes, session)


def _with_changes(plan: Plan, changes: ChangeSet, session: Session) -> Plan:
    shown = shown_changes(changes, session.secrets)
    return replace(
        plan,
        changes=tuple(change for change in shown if change.action != "unchanged"),
        unchanged=tuple(change for change in shown if change.action == "unchanged"),
        outputs=tuple(shown_outputs(changes)),
    )


def _clusters_in_words(session: Session, changes: ChangeSet) -> str:
    connections = (cluster.client.connection for cluster in session.connections.connected)
    names = [f"{found.context} ({found.server})" if found.context else found.server for found in connections]
    clouds = filter(None, (session.registry.cloud_of(step.record.type) for step in changes.steps))
    return ", ".join(names or dict.fromkeys(cloud.title for cloud in clouds)) or "no cluster yet"
