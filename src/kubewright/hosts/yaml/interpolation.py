"""Parses text with references in it, such as `http://${web.spec.clusterIP}:${ports[0]}`. `$$` stands for `$`."""

import re
from typing import NamedTuple

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Path

ESCAPE_HINT = "To pass `${...}` through as text, write `$${...}`."
_SPECIAL = re.compile(r"\$[${]")
_STEP = re.compile(r'\.*+(?:([^.\[}]+)|\[([0-9]{1,9})\]|\["((?:\\"|[^"])*+)"\])')


class PropertyAccess(NamedTuple):
    name: str
    path: Path


def parse(text: str) -> list[str | PropertyAccess]:
    """Split text into literal pieces and references. Literal pieces are never empty and never adjacent."""
    parts: list[str | PropertyAccess] = []
    literal, position = "", 0
    while special := _SPECIAL.search(text, position):
        literal += text[position : special.start()]
        if special[0] == "$$":
            literal, position = literal + "$", special.end()
        else:
            access, position = _access(text, special.end())
            parts += [literal, access]
            literal = ""
    return [part for part in (*parts, literal + text[position:]) if part]


def _access(text: str, start: int) -> tuple[PropertyAccess, int]:
    steps: list[str | int] = []
    position = start
    while step := _STEP.match(text, position):
        name, index, quoted = step.groups()
        steps.append(name or (int(index) if index else quoted.replace('\\"', '"')))
        position = step.end()
    if not steps or not isinstance(steps[0], str) or not text.startswith("}", position):
        raise KubewrightError(
            f"the reference at character {start - 1} is not closed, or is not a path",
            remedy=f'Write it like ${{web.spec.ports[0]}} or ${{web.metadata.labels["a.b"]}}. {ESCAPE_HINT}',
        )
    return PropertyAccess(steps[0], tuple(steps[1:])), position + 1
