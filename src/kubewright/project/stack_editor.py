"""Changes one setting in a stack file, and leaves every other line as its author wrote it."""

from contextlib import suppress
from pathlib import Path

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_program_yaml
from kubewright.manifest.lines import Located
from kubewright.manifest.parser import decode_text
from kubewright.manifest.serializer import to_yaml
from kubewright.manifest.sources import read_location


def set_entry(file: Path, section: str, name: str, value: Json, *, leaving: str) -> None:
    """Set `name` under `section`, and remove it from the section named by `leaving`."""
    original = read_location(file.name, file.parent) if file.exists() else b""
    text = decode_text(original, file.name)
    old = read_program_yaml(text, file.name).value or {}
    wanted = old | {section: (old.get(section) or {}) | {name: value}}
    text = _replace(text, section, name, {name: value})
    if name in (old.get(leaving) or {}):
        wanted[leaving] = {key: entry for key, entry in old[leaving].items() if key != name} or None
        text = _replace(text, leaving, name, {})
    with suppress(KubewrightError):
        if read_program_yaml(text, file.name).value == wanted:
            _write_atomically(file, text.replace("\n", "\r\n") if b"\r" in original else text)
            return
    raise KubewrightError("its layout cannot be changed safely", remedy="Edit it by hand.", source=Source(file.name))


def _replace(text: str, section: str, name: str, entry: dict[str, Json]) -> str:
    """Replace the entry `name` with `entry`, or append `entry` to the section. An empty `entry` removes `name`."""
    file = read_program_yaml(text, "")
    rows = text.removesuffix("\n").split("\n") if text else []
    if section not in (file.value or {}):
        return "".join(f"{row}\n" for row in rows) + to_yaml({section: entry})
    entries = file.value[section] or {}
    section_row = _row_of(file, section)
    if "{" in rows[section_row].partition("#")[0] or not entries:
        others = {key: value for key, value in entries.items() if key != name}
        start, new = section_row, to_yaml({section: others | entry}) if others or entry else f"{section}:"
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
    """Replace the file atomically."""
    target = file.resolve()
    temporary = target.with_name(f".{target.name}.new")
    try:
        temporary.touch(target.stat().st_mode if target.exists() else 0o666)
        temporary.write_bytes(text.encode())
        temporary.replace(target)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise KubewrightError(f"cannot be written: {error.strerror}", source=Source(file.name)) from None
