"""A stack's revisions as text and as JSON, with no final line feed."""

import msgspec

from kubewright.api import Revision, Run, Write
from kubewright.cli.views.fields import field_lines
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.style import ACTIONS, BASIC_ACTIONS, Span, counted, painted
from kubewright.cli.views.tables import table
from kubewright.graph.documents import identity
from kubewright.graph.values import Json

_OUTCOMES = {
    "planned": "planned; it may or may not have been written",
    "started": "begun; it may or may not have been written",
    "written": "written, and not seen to become ready",
}
_SHORT_COMMIT = 10


def history_text(history: list[Run]) -> str:
    headers = "REVISION", "TIME", "COMMAND", "USER", "COMMIT", "RESULT", "CHANGES", "MESSAGE"
    rows = (
        (run.revision, run.time, _command(run), run.user, _commit(run), run.result, _counts(run), run.message)
        for run in history
    )
    return table(headers, rows)


def revision_text(revision: Revision, color: bool) -> str:
    run = revision.run
    commit = run.commit and f"{run.commit}{'' if run.clean else ', with uncommitted changes'}"
    facts = {"Time": run.time, "User": run.user, "Commit": commit, "Message": run.message, "Changes": _counts(run)}
    lines: list[list[Span]] = [[(f"Revision {run.revision}", "bold"), (f": {_command(run)}, {run.result}", "")]]
    lines += [[(f"{name}:".ljust(9), "dim"), (text, "")] for name, text in facts.items() if text]
    if revision.writes is None:
        lines += [[], [("The list of its changes is not kept.", "dim")]]
    elif revision.writes:
        lines += [[], *(line for write in revision.writes for line in _write_lines(write))]
    return "\n".join(painted(spans, color) for spans in lines)


def history_json(history: list[Run]) -> bytes:
    return json_safe(msgspec.json.encode(list(map(run_fields, history))))


def revision_json(revision: Revision) -> bytes:
    writes = None if revision.writes is None else list(map(_write, revision.writes))
    return json_safe(msgspec.json.encode(run_fields(revision.run) | {"writes": writes}))


def _write_lines(write: Write) -> list[list[Span]]:
    look = ACTIONS[write.action]
    asides: list[str] = [] if write.action in BASIC_ACTIONS else [write.action]
    asides += [_OUTCOMES[write.outcome]] if write.outcome in _OUTCOMES else []
    lines: list[list[Span]] = [[(look.sign, look.style), (f" {write.key}", "")]]
    if asides:
        lines[0].append((f" ({'; '.join(asides)})", "yellow"))
    if write.failure:
        lines.append([(f"    ! failed: {write.failure}", "red")])
    for line in (line for field in write.diff for line in field_lines(field)):
        lines.append([("    " * line.depth, ""), line.sign, (" ", ""), *line.spans])
    if write.more_fields:
        lines.append([(f"    ... and {counted(write.more_fields, 'more field')}", "dim")])
    return lines


def _command(run: Run) -> str:
    return run.command + (f" to {run.restores}" if run.restores else "") + (" --target" if run.partial else "")


def _commit(run: Run) -> str | None:
    return run.commit and run.commit[:_SHORT_COMMIT] + ("" if run.clean else "-dirty")


def _counts(run: Run) -> str:
    return ", ".join(f"{number} {action}" for action, number in run.changes.items())


def run_fields(run: Run) -> dict[str, Json]:
    return {name: value for name, value in msgspec.structs.asdict(run).items() if name != "clusters"}


def _write(write: Write) -> dict[str, Json]:
    fields: dict[str, Json] = msgspec.to_builtins(write)
    del fields["key"]
    return {"action": write.action, **identity(write.key), "diff": [], **fields}
