"""Where manifests come from: files, folders, patterns, URLs and standard input."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from kubewright.graph.errors import KubewrightError, Source, raise_all
from kubewright.manifest.limits import MAX_BYTES
from kubewright.manifest.reading import Document, read_manifests

_SUFFIXES = (".yaml", ".yml", ".json")
_PROJECT_FILE = re.compile(r"(?:kubewright|Pulumi)(?:\..+)?\.ya?ml")
_KUSTOMIZATION = "is a kustomization", "Give its folder to -k or a Directory."
_OTHER_TOOLS = {
    "kustomization.yaml": _KUSTOMIZATION,
    "kustomization.yml": _KUSTOMIZATION,
    "Chart.yaml": ("belongs to a Helm chart", "Give its folder to --chart or a Chart."),
}


def load_manifests(locations: Sequence[str], base: Path) -> list[Document]:
    """The objects at each location, in order. A file that is reached twice is read once."""
    documents: list[Document] = []
    errors: list[KubewrightError] = []
    counts: dict[str, int | None] = {}  # Of each file's objects; None if it cannot be read.
    for location in locations:
        files = [(_identity(one, base), one) for one in _expand(location, base)]
        for identity, one in files:
            if identity in counts:
                continue
            try:
                found = read_manifests(read_location(one, base), describe_location(one))
                counts[identity] = len(found)
                documents += found
            except KubewrightError as error:
                if one != location and error.message.startswith("is not a Kubernetes object"):
                    error.remedy = f"It was found through {location}. Move it, or name the manifests more narrowly."
                counts[identity] = None
                errors.append(error)
        # What a failed export or pipe leaves must not read as "delete all that was here".
        if all(counts[identity] == 0 for identity, _ in files) and not _is_pattern(location, base):
            errors.append(KubewrightError("holds no objects", source=Source(describe_location(location))))
    raise_all(errors)
    return documents


def read_location(location: str, base: Path) -> bytes:
    """The bytes of one file or URL, or of standard input for `-`. Past the size limit, only enough to tell."""
    if location == "-":
        return _standard_input(sys.stdin.buffer)
    if is_url(location):
        from kubewright.manifest.download import download

        return download(location, describe_location(location))
    try:
        with open(base / _portable(location), "rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise KubewrightError(f"no such file or folder in {base.absolute()}", source=Source(location)) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "not a valid path")
        raise KubewrightError(f"cannot be read: {reason}", source=Source(location)) from None


@cache
def _standard_input(stream: BinaryIO) -> bytes:
    """Kept, as a run plans again when another has moved the state."""
    return stream.read(MAX_BYTES + 1)


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def describe_location(location: str) -> str:
    """A location as messages show it: a URL loses its user, password and query, which may be credentials."""
    if is_url(location):
        return re.split("[?#]", re.sub("//(?:[^/]*|[^/]*:[^?]*)@", "//", location, count=1))[0]
    return "<stdin>" if location == "-" else _portable(location)


def _portable(path: str) -> str:
    return path.replace("\\", "/")


def _identity(location: str, base: Path) -> str:
    return location if location == "-" or is_url(location) else os.path.realpath(base / location)


def _is_pattern(location: str, base: Path) -> bool:
    return (
        bool(re.search(r"[*?[]", location)) and not is_url(location) and not os.path.lexists(base / _portable(location))
    )


def _expand(location: str, base: Path) -> Iterator[str]:
    """The single files that a location stands for. A missing literal path stands for itself, and fails when read."""
    if location == "-" or is_url(location):
        yield location
        return
    if not location or "\0" in location:
        raise KubewrightError("a manifest's path is empty or not valid", remedy="Write . for the current folder.")
    path = _portable(location)
    if _is_pattern(location, base):
        from glob import glob

        matches = sorted(map(_portable, glob(path, root_dir=base, recursive=True)), key=lambda one: one.split("/"))
        paths = [match for match in matches if not _PROJECT_FILE.fullmatch(os.path.basename(match))]
    else:
        paths = [path]
    for one in paths:
        files = list(_walk(one, base)) if os.path.isdir(base / one) else [one]
        for file in files:
            if other_tool := _OTHER_TOOLS.get(os.path.basename(file)):
                raise KubewrightError(other_tool[0], remedy=other_tool[1], source=Source(file))
        yield from files


def _walk(folder: str, base: Path, parents: tuple[str, ...] = ()) -> Iterator[str]:
    real = os.path.realpath(base / folder)
    if real in parents:  # A link back to where we came from.
        return
    try:
        entries = sorted(os.scandir(real), key=lambda entry: entry.name)
    except OSError as error:
        raise KubewrightError(f"cannot be read: {error.strerror}", source=Source(folder)) from None
    for entry in entries:
        if entry.name.startswith(".") or _PROJECT_FILE.fullmatch(entry.name):
            continue
        path = f"{folder.rstrip('/')}/{entry.name}".removeprefix("./")
        if os.path.isdir(entry):
            yield from _walk(path, base, (*parents, real))
        elif entry.name.lower().endswith(_SUFFIXES):
            yield path
