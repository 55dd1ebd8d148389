"""The `fn::` functions, which work on known values. Their errors describe a value and never show it."""

import base64
import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kubewright.graph.errors import KubewrightError
from kubewright.graph.functions import concat, to_json
from kubewright.graph.values import Json
from kubewright.manifest.limits import MAX_BYTES, MIB
from kubewright.manifest.parser import decode_text
from kubewright.manifest.sources import read_location


class Builtin(NamedTuple):
    function: Callable[..., Json]
    argument_types: tuple[type | tuple[type, ...], ...]
    """The type of each argument. Several arguments are written as a list."""
    usage: str
    """A description of the arguments, for error messages."""

    def apply(self, *arguments: Json) -> Json:
        if not all(map(isinstance, arguments, self.argument_types)):
            raise KubewrightError(f"takes {self.usage}")
        return self.function(*arguments)


def builtins(directory: Path) -> dict[str, Builtin]:
    """Return the functions by name. File paths are relative to `directory`."""
    read = partial(_read, directory)
    return {
        "join": Builtin(_join, ((str, type(None)), list), "[delimiter, list]"),
        "split": Builtin(_split, (str, str), "[delimiter, text]"),
        "select": Builtin(_select, (int, list), "[index, list]"),
        "length": Builtin(len, ((list, dict, str),), "a list, a mapping or text"),
        "singleOrNone": Builtin(_single_or_none, (list,), "a list"),
        "toJSON": Builtin(to_json, (object,), "a value"),
        "toBase64": Builtin(lambda text: _base64(text.encode()), (str,), "text"),
        "fromBase64": Builtin(_from_base64, (str,), "text"),
        "sha1": Builtin(lambda text: hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest(), (str,), "text"),
        "readFile": Builtin(lambda path: decode_text(read(path), path), (str,), "a path"),
        "filebase64": Builtin(lambda path: _base64(read(path)), (str,), "a path"),
        "filebase64sha256": Builtin(lambda path: _base64(hashlib.sha256(read(path)).digest()), (str,), "a path"),
        # An asset is only ever used as a Helm values file, so its path or URL is enough.
        "fileAsset": Builtin(str, (str,), "a path"),
        "remoteAsset": Builtin(str, (str,), "a URL"),
    }


def _join(delimiter: str | None, parts: list[Json]) -> str:
    return (delimiter or "").join(map(concat, parts))


def _split(delimiter: str, text: str) -> list[str]:
    return text.split(delimiter) if delimiter else list(text)


def _select(index: int, items: list[Json]) -> Json:
    if not 0 <= index < len(items):
        raise KubewrightError(f"the index is outside the list, whose length is {len(items)}")
    return items[index]


def _single_or_none(items: list[Json]) -> Json:
    if len(items) > 1:
        raise KubewrightError(f"takes a list of at most one item, and this has {len(items)}")
    return items[0] if items else None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _from_base64(text: str) -> str:
    try:
        return base64.b64decode(text.replace("\n", ""), validate=True).decode()
    except ValueError:
        raise KubewrightError("takes the base64 of UTF-8 text") from None


def _read(directory: Path, path: str) -> bytes:
    try:
        data = read_location(str(directory / path), directory)
    except KubewrightError as error:
        raise KubewrightError(f"{path}: {error.message}") from None
    if len(data) > MAX_BYTES:
        raise KubewrightError(f"{path} is larger than {MAX_BYTES // MIB} MiB, which is the limit")
    return data
