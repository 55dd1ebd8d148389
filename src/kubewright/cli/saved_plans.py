"""`plan --out` and `up --plan`."""

from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec

from kubewright.cli.files import write_file
from kubewright.cli.running import Session
from kubewright.engine import sealing
from kubewright.engine.consent import Approve
from kubewright.engine.planner import Planner
from kubewright.engine.tree import Program
from kubewright.engine.up import Verify
from kubewright.graph.plan import Plan
from kubewright.manifest.limits import MAX_BYTES
from kubewright.providers.context import Context


def save_plan(run: Session, program: Program, out: Path) -> Plan:
    async def trial(context: Context) -> sealing.Contents:
        planner = Planner(context, program)
        return sealing.contents(planner, await planner.plan())

    async def work(context: Context) -> tuple[Plan, sealing.SavedPlan]:
        planner = Planner(context, program)
        plan = await planner.plan()
        return plan, await sealing.seal(planner, plan, earlier)

    earlier = run.on_stack(trial) if sealing.may_vary(program.graph) else None
    plan, saved = run.on_stack(work)
    write_file(out, msgspec.json.format(msgspec.json.encode(saved, order="deterministic")) + b"\n", replace=True)
    return plan


def hold_to(run: Session, file: BinaryIO) -> tuple[Approve, Verify]:
    """The run takes on the options that shaped the plan. Consent to data loss is never taken from a file."""
    saved, arguments = sealing.read(file.read(MAX_BYTES + 1), file.name), run.arguments
    arguments.targets = arguments.targets or saved.targets
    arguments.adopt, arguments.force_conflicts = saved.adopt, saved.force_conflicts
    arguments.no_hooks |= saved.no_hooks

    async def approve(plan: Plan) -> None:
        sealing.refuse_surprises(saved, plan)
        await run.approve(plan)

    return approve, partial(sealing.verify, saved)
