"""The permanent lines of a run: what happened to each object, and the result."""

import time

from kubewright.cli.views.fields import inline
from kubewright.cli.views.style import ACTIONS, Span, Style, duration
from kubewright.cli.views.tally import Activity, Tally
from kubewright.graph.events import Done, Event, Failed, Finished, Logged, Notice, Skipped, Waiting

_MARGIN, _MOST_NAMED = 9, 5


def event_lines(event: Event, ended: Activity | None, wrap: bool) -> list[list[Span]]:
    """`wrap` fits a failure's explanation to the terminal."""
    match event:
        case Waiting(key, reason):
            return _entry("waiting", "dim", f"{key}: {reason}")
        case Logged(key, container, text):
            return _quoted("\n".join(f"{key.name} {container}: {line}" for line in text.split("\n")), "")
        case Done(key, action, _, unconfirmed) if unconfirmed:
            word = "unchanged" if action == "unchanged" else ACTIONS[action].done
            return _entry(word, "yellow", f"{key}, not confirmed: {unconfirmed}")
        case Done(key, action, note):
            waited = duration(time.monotonic() - ended.since) if ended and ended.waited else None
            look = ACTIONS[action]
            lines = _entry(look.done, "green" if action == "unchanged" else look.style, str(key))
            asides = "; ".join(aside for aside in (waited, note) if aside)
            lines[0].append((f" ({asides})" if asides else "", "dim"))
            return lines
        case Failed(key, message, remedy, source):
            lines = _entry("failed", "alarm", str(key))
            lines[0].append((f" ({source})" if source else "", "dim"))
            fit = _wrapped if wrap else str
            return lines + _quoted(fit(message), "") + (_quoted(fit(remedy), "cyan") if remedy else [])
        case Skipped(key, reason):
            return _entry("skipped", "yellow", f"{key}: {reason}")
        case Notice(message, warning):
            return _entry("warning", "yellow", message) if warning else _entry("note", "cyan", message)
        case _:
            return []


def result_lines(result: Finished, tally: Tally) -> list[list[Span]]:
    lines: list[list[Span]] = [[("Outputs:", "bold")]] if result.outputs else []
    lines += [[(f"  {name}: ", "dim"), (inline(value), "")] for name, value in result.outputs.items()]
    counts = [
        f"{result.done[action]} {look.done}"
        for action, look in ACTIONS.items()
        if result.done.get(action) and action != "unchanged"
    ]
    others = {"not confirmed": tally.unconfirmed, "failed": len(tally.failed), "skipped": tally.skipped}
    counts += [f"{number} {what}" for what, number in others.items() if number]
    outcome: Span = ("Done", "green") if result.succeeded else ("Failed", "alarm")
    summary = f" {'in' if result.succeeded else 'after'} {duration(result.seconds)}: "
    lines.append([outcome, (f"{summary}{', '.join(counts) or 'nothing changed'}.", "")])
    if result.revision:
        lines[-1].append((f" This is revision {result.revision}.", "dim"))
    lines += [[("  failed: ", "red"), (name, "")] for name in tally.failed[:_MOST_NAMED]]
    if len(tally.failed) > _MOST_NAMED:
        lines.append([(f"  and {len(tally.failed) - _MOST_NAMED} more", "dim")])
    return lines


def _entry(word: str, style: Style, text: str) -> list[list[Span]]:
    first, _, rest = text.partition("\n")
    return [[(word.rjust(_MARGIN), style), (f" {first}", "")], *(_quoted(rest, "") if rest else [])]


def _quoted(text: str, style: Style) -> list[list[Span]]:
    """Put each line behind a bar, so that a Pod's log cannot pass for our output or for a CI runner's command."""
    return [[("|".rjust(_MARGIN), "dim"), (f" {line.removesuffix(chr(13))}", style)] for line in text.split("\n")]


def _wrapped(text: str) -> str:
    from shutil import get_terminal_size
    from textwrap import fill

    width = max(40, get_terminal_size().columns - _MARGIN - 1)
    return "\n".join(
        fill(line, width, subsequent_indent="    " if line.startswith(" ") else "", break_on_hyphens=False)
        for line in text.split("\n")
    )
