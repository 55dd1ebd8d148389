"""Carrying out removals, wave by wave."""

import asyncio

from kubewright.engine.reporting import Reporter
from kubewright.engine.waves import waves
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Started
from kubewright.graph.kinds import Phase
from kubewright.providers.base import Step
from kubewright.providers.context import Context
from kubewright.state.document import Record


async def remove_all(context: Context, steps: list[Step], reporter: Reporter) -> None:
    def phase(record: Record) -> Phase:
        return context.provider(record.type).phase(record)

    async def remove(step: Step, more_follows: bool) -> None:
        record = step.record
        # Even a run that does not wait keeps an operator until its custom resources are gone.
        holds_back = more_follows and (phase(record) == Phase.CUSTOM or record.after or record.after_origins)
        if step.action != "forget":
            reporter.tell(step, Started)
            try:
                wait = bool(context.settings.wait or holds_back) and not record.skip_await
                await context.provider(record.type).remove(step, wait=wait)
            except KubewrightError as error:
                return reporter.fail(step, error)
        context.journal.records.pop(step.key, None)
        context.provider(record.type).forget(step)
        return reporter.done(step)

    left = {step.key: step for step in steps}
    for wave in waves([step.record for step in steps], phase):
        going = [left.pop(key) for key in wave]
        if reporter.failed:
            for step in going:
                reporter.skip(step, "nothing more is deleted after a failure")
        else:
            await asyncio.gather(*(remove(step, bool(left)) for step in going))
