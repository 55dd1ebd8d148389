"""Changes one setting in a stack file, and leaves every other line as its author wrote it."""

import textwrap
from contextlib import suppress
from pathlib import Path

from kubewright.graph.config import Readings, written_as
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_as_typed, read_program_yaml
from kubewright.manifest.lines import Located
from kubewright.manifest.parser import decode_text
from kubewright.manifest.serializer import to_inline_yaml, to_json, to_yaml
from kubewright.manifest.sources import read_location


def set_entry(file: Path, section: str, name: str, value: Json, *, remove_from: str) -> None:
    """Set `name` under `section`, and remove it from the section named by `remove_from`."""
    text, old = _read(file)
    wanted = old | {section: (old.get(section) or {}) | {name: value}}
    text = _replace(text, section, name, {name: value})
    if name in (old.get(remove_from) or {}):
        wanted[remove_from] = {key: entry for key, entry in old[remove_from].items() if key != name} or None
        text = _replace(text, remove_from, name, {})
    _save(file, text, wanted)


def set_pin(file: Path, key: str, value: str) -> None:
    """Set the stack's `context` or `namespace`."""
    text, old = _read(file)
    rows, new_row = _rows(text), f"{key}: {to_inline_yaml(value)}"
    if key in old:
        start = _row_of(read_program_yaml(text, ""), key)
        rows[start : _end_of_entry(rows, start)] = [new_row + _comment_of(rows[start])]
    else:
        rows.append(new_row)
    _save(file, "\n".join(rows) + "\n", old | {key: value})


def _read(file: Path) -> tuple[str, dict[str, Json]]:
    text = decode_text(read_location(file.name, file.parent), file.name) if file.exists() else ""
    return text, read_program_yaml(text, file.name).value or {}


def _save(file: Path, text: str, wanted: dict[str, Json]) -> None:
    """Write the edited text, if it reads back as wanted. The file keeps its kind of line ends."""
    try:
        is_right = read_program_yaml(text, file.name).value == wanted
    except KubewrightError:
        is_right = False
    if not is_right:
        remedy = "Edit it by hand."
        raise KubewrightError(
            "the layout of this file cannot be edited safely", remedy=remedy, source=Source(file.name)
        )
    _write_atomically(file, text.replace("\n", "\r\n") if file.exists() and b"\r" in file.read_bytes() else text)


def _rows(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _replace(text: str, section: str, name: str, entry: dict[str, Json]) -> str:
    """Replace the entry `name` with `entry`, or append `entry` to the section. An empty `entry` removes `name`."""
    file = read_program_yaml(text, "")
    rows = _rows(text)
    if section not in (file.value or {}):
        return "".join(f"{row}\n" for row in rows) + to_yaml({section: entry})
    entries = file.value[section] or {}
    section_row = _row_of(file, section)
    if "{" in rows[section_row].partition("#")[0] or not entries:
        texts = read_as_typed(text, "")[section]
        others = [_entry_as_typed(key, value, texts[key]) for key, value in entries.items() if key != name]
        body = "".join([*others, to_yaml(entry) if entry else ""])
        start, new = section_row, f"{section}:\n{textwrap.indent(body, '  ')}"
    else:
        start = _row_of(file, section, name if name in entries else list(entries)[-1])
        new = to_yaml(entry) if entry else ""
    stop, indent = _end_of_entry(rows, start), " " * _indent(rows[start])
    new_rows = [row and indent + row for row in new.splitlines()]
    if start != section_row and name not in entries:
        start = stop
    elif new_rows:
        new_rows[0] += _comment_of(rows[start])
    return "\n".join([*rows[:start], *new_rows, *rows[stop:]]) + "\n"


def _entry_as_typed(name: str, value: Json, text: Json) -> str:
    """Write an entry again, with a number such as 1.10 as it was typed."""
    if isinstance(written_as(value, text), Readings):
        return f"{to_inline_yaml(name)}: {_flow(value, text)}\n"
    return to_yaml({name: value})


def _flow(value: Json, text: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key, key)}: {_flow(item, text[key])}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value, text)) + "]"
    return str(text) if isinstance(value, int | float) else to_json(value).decode()


def _row_of(file: Located, *path: str) -> int:
    return (file.line_of(path) or 1) - 1


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip(" "))


def _end_of_entry(rows: list[str], start: int) -> int:
    """Return the row after the entry that begins at `start`. Comments that follow an entry belong to the next one."""
    level, stop = _indent(rows[start]), start + 1
    for index, row in enumerate(rows[stop:], stop):
        if row.strip()[:1] in ("", "#"):
            continue
        if _indent(row) <= level and not row[level:].startswith(("- ", "]", "}")):
            break
        stop = index + 1
    return stop


def _comment_of(row: str) -> str:
    """Return the comment at the end of a row, with the spaces before it.

    A `#` starts a comment if the row has the same value without it and what follows.
    """
    for position in (index for index in range(len(row)) if row.startswith(" #", index)):
        with suppress(KubewrightError):
            if read_program_yaml(row[:position], "").value == read_program_yaml(row, "").value:
                return row[len(row[:position].rstrip(" ")) :]
    return ""


def _write_atomically(file: Path, text: str) -> None:
    target = file.resolve()
    temporary = target.with_name(f".{target.name}.new")
    try:
        temporary.touch(target.stat().st_mode if target.exists() else 0o666)
        temporary.write_bytes(text.encode())
        temporary.replace(target)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise KubewrightError(f"cannot be written: {error.strerror}", source=Source(file.name)) from None
