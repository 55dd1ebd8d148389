"""Carrying out removals, wave by wave."""

import asyncio
from collections.abc import Sequence
from typing import Any

from kubewright.contracts.steps import Step
from kubewright.contracts.view import ApplyIO, Session
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.plan.delete_order import waves
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Started
from kubewright.graph.kinds import Phase
from kubewright.state.document import Record


async def remove(session: Session, io: ApplyIO, step: Step[Any], reporter: Reporter, *, wait: bool) -> bool:
    """Return whether the resource has left the stack."""
    provider = session.registry.provider(step.record)
    if step.action != "forget":
        reporter.tell(step, Started)
        try:
            await provider.delete(step, io, wait=wait)
        except KubewrightError as error:
            reporter.fail(step, error)
            return False
    session.journal.records.pop(step.key, None)
    provider.forget(step, io)
    reporter.done(step)
    return True


async def remove_all(session: Session, io: ApplyIO, steps: Sequence[Step[Any]], reporter: Reporter) -> None:
    def phase(record: Record) -> Phase:
        return session.registry.provider(record).phase(record)

    def is_awaited(record: Record, more_follows: bool) -> bool:
        # Even a run that does not wait keeps an operator until its custom resources are gone.
        holds_back = more_follows and (phase(record) == Phase.CUSTOM or record.after or record.after_origins)
        return bool(session.settings.wait or holds_back) and not record.skip_await

    left = {step.key: step for step in steps}
    markers = {step.key for step in steps if session.registry.is_marker(step.record.type)}
    for wave in waves([step.record for step in steps], phase, markers):
        going = [left.pop(key) for key in wave]
        if reporter.failed:
            for step in going:
                reporter.skip(step, "nothing more is deleted after a failure")
        else:
            await asyncio.gather(
                *(remove(session, io, step, reporter, wait=is_awaited(step.record, bool(left))) for step in going)
            )
