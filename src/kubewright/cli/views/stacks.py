"""The list of stacks."""

import msgspec

from kubewright.api import StackSummary
from kubewright.cli.views.history import run_fields
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.tables import table


def stacks_table(stacks: list[StackSummary]) -> str:
    return table(("PROJECT", "STACK", "NAMESPACE", "OBJECTS", "REVISION", "LAST RUN", "RESULT"), map(_row, stacks))


def _row(stack: StackSummary) -> tuple[object, ...]:
    place = stack.project, stack.stack, stack.namespace
    if (run := stack.last_run) is None:
        return *place, stack.objects, None, None, stack.problem and f"unreadable: {stack.problem}"
    return *place, stack.objects, run.revision, f"{run.time} {run.command}", run.result


def stacks_json(stacks: list[StackSummary]) -> bytes:
    rows = [
        {
            "project": stack.project,
            "stack": stack.stack,
            "namespace": stack.namespace,
            "location": stack.location,
            "objects": stack.objects,
            "lastRun": stack.last_run and run_fields(stack.last_run),
            "problem": stack.problem,
        }
        for stack in stacks
    ]
    return json_safe(msgspec.json.encode({"stacks": rows}))
