"""Reading the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
_CODE = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    title: str
    text: str


def code_blocks(page):
    return [Block(*found) for found in _CODE.findall(page.read_text("utf-8"))]


def first_block(page, language):
    return next(block.text for block in code_blocks(page) if block.language == language)


def prose(page):
    return _CODE.sub("", page.read_text("utf-8"))


def example_files(name):
    """The files of a folder of examples/languages, by their paths in it."""
    folder = ROOT / "examples/languages" / name
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}
