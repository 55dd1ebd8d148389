"""Where manifests come from: files, folders, patterns, URLs and standard input."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from kubewright.graph.errors import KubewrightError, Source, raise_all
from kubewright.manifest.documents import Document, read_manifests
from kubewright.manifest.limits import MAX_BYTES

_SUFFIXES = (".yaml", ".yml", ".json")
_GLOB_CHARACTER = re.compile(r"[*?[]")
_PROJECT_FILE = re.compile(r"(?:kubewright|Pulumi)(?:\..+)?\.ya?ml")
_KUSTOMIZATION = "is a kustomization", "Give its folder to -k or a Directory."
_OTHER_TOOLS = {
    "kustomization.yaml": _KUSTOMIZATION,
    "kustomization.yml": _KUSTOMIZATION,
    "Chart.yaml": ("belongs to a Helm chart", "Give its folder to --chart or a Chart."),
}


def load_manifests(locations: Sequence[str], base: Path) -> list[Document]:
    """Read the objects at each location, in order. A file that is reached twice is read once."""
    documents: list[Document] = []
    errors: list[KubewrightError] = []
    object_counts: dict[str, int | None] = {}  # By file. None means that the file cannot be read.
    for location in locations:
        files = [(_identity(file, base), file) for file in _expand(location, base)]
        for identity, file in files:
            if identity in object_counts:
                continue
            try:
                found = read_manifests(read_location(file, base), describe_location(file))
            except KubewrightError as error:
                if file != location and error.message.startswith("is not a Kubernetes object"):
                    error.remedy = f"It was found through {location}. Move it, or name the manifests more narrowly."
                object_counts[identity] = None
                errors.append(error)
                continue
            for document in found:
                document.location = location
            object_counts[identity] = len(found)
            documents += found
        if not files and is_pattern(location, base):
            if missing := _missing_fixed_part(location, base):
                message = f"matches nothing: there is no {missing} in {base.absolute()}"
                remedy = "Correct the path, or remove it."
                errors.append(KubewrightError(message, remedy=remedy, source=Source(location)))
        elif all(object_counts[identity] == 0 for identity, _ in files):
            # A failed export or pipe leaves an empty file, which must not prune the objects that it used to hold.
            errors.append(KubewrightError("holds no objects", source=Source(describe_location(location))))
    raise_all(errors)
    return documents


def unmatched_patterns(locations: Iterable[str], directory: Path) -> list[str]:
    """Return the locations that are patterns and match no file."""
    patterns = (location for location in locations if is_pattern(location, directory))
    return [pattern for pattern in patterns if not any(_expand(pattern, directory))]


def read_location(location: str, base: Path) -> bytes:
    """Read one file or URL, or standard input for `-`. Reading stops just past the size limit."""
    if location == "-":
        return _standard_input(sys.stdin.buffer)
    if is_url(location):
        from kubewright.manifest.download import download

        return download(location, describe_location(location))
    try:
        with open(base / _with_forward_slashes(location), "rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise KubewrightError(f"no such file or folder in {base.absolute()}", source=Source(location)) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "not a valid path")
        raise KubewrightError(f"cannot be read: {reason}", source=Source(location)) from None


@cache
def _standard_input(stream: BinaryIO) -> bytes:
    """Read standard input only once, because a run plans again if another run has changed the state."""
    return stream.read(MAX_BYTES + 1)


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def describe_location(location: str) -> str:
    """Return a location for use in messages. A URL loses its user, password and query, which may be credentials."""
    if is_url(location):
        return re.split("[?#]", re.sub("//(?:[^/]*|[^/]*:[^?]*)@", "//", location, count=1))[0]
    return "<stdin>" if location == "-" else _with_forward_slashes(location)


def without_credentials(message: str) -> str:
    """Take the user and password out of each URL that another program's error quotes."""
    return re.sub(r"(?<=://)[^/\s]*@", "", message)


def _with_forward_slashes(path: str) -> str:
    return path.replace("\\", "/")


def _identity(location: str, base: Path) -> str:
    return location if location == "-" or is_url(location) else os.path.realpath(base / location)


def is_pattern(location: str, base: Path) -> bool:
    return not is_url(location) and _GLOB_CHARACTER.search(_split_existing(location, base)[1]) is not None


def _split_existing(location: str, base: Path) -> tuple[str, str]:
    """Split a path after its longest beginning that exists as written. That part is never read as a pattern."""
    path = _with_forward_slashes(location)
    ends = [len(path), *reversed([slash.end() for slash in re.finditer("/", path)])]
    end = next((end for end in ends if os.path.lexists(base / path[:end])), 0)
    return path[:end], path[end:]


def _glob(pattern: str, base: Path) -> list[str]:
    import glob

    existing, rest = _split_existing(pattern, base)
    matches = glob.glob(glob.escape(existing) + rest, root_dir=base, recursive=True)
    return sorted(map(_with_forward_slashes, matches), key=lambda match: match.split("/"))


def _missing_fixed_part(pattern: str, base: Path) -> str | None:
    """Describe the part of a pattern before its first name with `*` or `?`, if that part does not exist.

    Brackets count as fixed, because a missing `app [old]` is more likely a renamed folder than an optional one.
    """
    existing, rest = _split_existing(pattern, base)
    fixed_names = takewhile(lambda name: "*" not in name and "?" not in name, rest.split("/"))
    fixed = existing + "/".join(fixed_names)
    if is_pattern(fixed, base):
        return None if _glob(fixed, base) else fixed
    return None if os.path.isdir(base / fixed) else f"folder {fixed}"


def _expand(location: str, base: Path) -> Iterator[str]:
    """Yield the files that a location stands for. A missing literal path stands for itself, and fails when read."""
    if location == "-" or is_url(location):
        yield location
        return
    if not location or "\0" in location:
        raise KubewrightError("a manifest's path is empty or not valid", remedy="Write . for the current folder.")
    if is_pattern(location, base):
        paths = [match for match in _glob(location, base) if not _PROJECT_FILE.fullmatch(os.path.basename(match))]
    else:
        paths = [_with_forward_slashes(location)]
    for path in paths:
        files = list(_walk(path, base)) if os.path.isdir(base / path) else [path]
        for file in files:
            if other_tool := _OTHER_TOOLS.get(os.path.basename(file)):
                message, remedy = other_tool
                raise KubewrightError(message, remedy=remedy, source=Source(file))
        yield from files


def _walk(folder: str, base: Path, parents: tuple[str, ...] = ()) -> Iterator[str]:
    real_path = os.path.realpath(base / folder)
    if real_path in parents:  # This is a symbolic link to a folder that is already being read.
        return
    try:
        entries = sorted(os.scandir(real_path), key=lambda entry: entry.name)
    except OSError as error:
        raise KubewrightError(f"cannot be read: {error.strerror}", source=Source(folder)) from None
    for entry in entries:
        if entry.name.startswith(".") or _PROJECT_FILE.fullmatch(entry.name):
            continue
        path = f"{folder.rstrip('/')}/{entry.name}".removeprefix("./")
        if os.path.isdir(entry):
            yield from _walk(path, base, (*parents, real_path))
        elif entry.name.lower().endswith(_SUFFIXES):
            yield path
