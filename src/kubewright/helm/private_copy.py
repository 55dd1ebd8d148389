"""The copy of a chart that Helm renders for a cluster: with rewritten templates, the revision, and readable notes."""

import io
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from kubewright.helm.charts import MAX_CHART_BYTES, Chart, write_files
from kubewright.helm.rewrite import Rewriter

_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.+")
_ARCHIVE = re.compile(r"|(charts/[^/]+/)*charts/[^/]+\.tgz")
"""A chart that is itself an archive has one file, whose path is empty."""
_YAML_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_NOTES, _MOVED_NOTES = "templates/NOTES.txt", "templates/_kubewright_notes.txt"
_REPORT_NOTES = """
{{- $notes := include (print .Template.BasePath "/_kubewright_notes.txt") . | replace "<no value>" "" -}}
{{- include "kubewright.send" (dict "type" "notes" "text" $notes) -}}
"""

Tree = dict[str, "bytes | Tree"]
"""Files by path. An archive is a tree of its own, so that the outer .helmignore does not apply inside it."""


class PrivateCopy(ExitStack):
    """Its folders are removed when it is closed."""

    def __init__(self, chart: Chart, values: Iterable[str]) -> None:
        """`values` are the strings among the user's values."""
        super().__init__()
        self._tree = _unpack_all(chart.files)
        self._paths: dict[int, Path] = {}
        files = list(_walk(self._tree))
        self._templates = [_decode(data) for name, data in files if _TEMPLATE.fullmatch(name)]
        others = (
            _YAML_COMMENT.sub("", _decode(data)) if name.endswith("values.yaml") else _decode(data)
            for name, data in files
            if b"{{" in data and not _TEMPLATE.fullmatch(name) and not name.endswith("README.md")
        )
        self.rewriter = Rewriter(self._templates, [*others, *values])

    @cached_property
    def _rewritten(self) -> dict[str, tuple[str, bool]]:
        return {text: self.rewriter.rewrite(text) for text in self._templates}

    def path(self, revision: int) -> Path:
        """Write the copy in which `.Release.Revision` is this number."""
        if revision not in self._paths:
            folder = Path(self.enter_context(TemporaryDirectory()))
            tree = self._with_templates_rewritten(self._tree, revision)
            if isinstance(archive := tree.get(""), dict):
                self._paths[revision] = folder / "chart.tgz"
                self._paths[revision].write_bytes(_pack(_with_helpers(archive)))
            else:
                self._paths[revision] = folder
                write_files(folder, _flatten(_with_helpers(tree)))
        return self._paths[revision]

    def _with_templates_rewritten(self, tree: Tree, revision: int) -> Tree:
        copy: Tree = {}
        for name, content in tree.items():
            if isinstance(content, dict):
                copy[name] = self._with_templates_rewritten(content, revision)
            elif _TEMPLATE.fullmatch(name):
                text, is_random = self._rewritten[_decode(content)]
                is_partial = name.rpartition("/")[2].startswith("_")
                if not is_partial and (is_random or revision != 1):
                    facts = f'"context" . "revision" {revision} "announce" {str(is_random).lower()}'
                    text = f'{{{{ include "kubewright.start" (dict {facts}) }}}}{text}'
                copy[name] = text.encode(errors="surrogateescape")
            else:
                copy[name] = content
        return copy


def _with_helpers(root: Tree) -> Tree:
    """`helm template` does not print the notes, so they are sent to kubewright."""
    added: Tree = {"templates/_kubewright.tpl": Path(__file__).with_name("helpers.tpl").read_bytes()}
    if _NOTES in root:
        added |= {_MOVED_NOTES: root[_NOTES], _NOTES: _REPORT_NOTES.encode()}
    return root | added


def _decode(data: bytes) -> str:
    """Helm also drops a byte order mark."""
    return data.decode("utf-8-sig", errors="surrogateescape")


def _walk(tree: Tree) -> Iterator[tuple[str, bytes]]:
    for name, content in tree.items():
        yield from _walk(content) if isinstance(content, dict) else [(name, content)]


def _unpack_all(files: dict[str, bytes]) -> Tree:
    return {name: _unpack(data) if _ARCHIVE.fullmatch(name) else data for name, data in files.items()}


def _unpack(archive: bytes) -> bytes | Tree:
    """An archive that is damaged or too large stays as it is, and Helm says what is wrong with it."""
    with suppress(tarfile.TarError, zlib.error, OSError, EOFError):
        files, total = {}, 0
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            for member in tar:
                total += member.size
                if total > MAX_CHART_BYTES:
                    return archive
                if member.isfile() and (file := tar.extractfile(member)):
                    files[member.name.replace("\\", "/").partition("/")[2]] = file.read()
        files.pop("", None)
        return _unpack_all(files)
    return archive


def _flatten(tree: Tree) -> dict[str, bytes]:
    return {name: _pack(content) if isinstance(content, dict) else content for name, content in tree.items()}


def _pack(tree: Tree) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as tar:
        for name, data in _flatten(tree).items():
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
