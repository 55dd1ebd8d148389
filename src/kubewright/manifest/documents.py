"""Reads manifests and single YAML documents as kubectl does."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source, raise_all
from kubewright.graph.values import Json, Manifest, Path
from kubewright.manifest.exported import drop_server_fields
from kubewright.manifest.lines import Located
from kubewright.manifest.parser import Chunk, Parser
from kubewright.manifest.scalars import AS_TYPED, KUBERNETES, PROGRAM

_MAX_PROBLEMS = 20
_SECOND_KIND = re.compile(r"^kind:(?s:.*?)^(?=kind:)", re.MULTILINE)


class Document(Struct):
    manifest: Manifest
    source: Source
    chunk: Chunk | None = None
    """The text that the object was parsed from, if there is any."""
    prefix: Path = ()
    """The object's path within that text, if it is an item of a List."""
    location: str = ""
    """The file, folder, pattern or URL that `load_manifests` read it through, as the user wrote it."""

    def line_of(self, path: Path) -> int | None:
        """Return the line of a field, or of its nearest parent that is in the text."""
        if self.chunk is None:
            return self.source.line
        return _locate(self.chunk, self.source.file).line_of(self.prefix + tuple(path))


def read_manifests(data: bytes | str, origin: str) -> list[Document]:
    """Return every object of a file. Lists are flattened, and fields that the API server added are dropped."""
    parser = Parser(origin, KUBERNETES)
    documents: list[Document] = []
    errors: list[KubewrightError] = []
    for chunk in parser.split(data):
        value = parser.parse(chunk)
        if value is None:
            continue
        _refuse_joined_objects(chunk, origin)
        for manifest, prefix in _flatten(value, ()):
            line = _locate(chunk, origin).line_of(prefix) if prefix else chunk.content_line
            document = Document(manifest, Source(origin, line), chunk, prefix)
            if fault := _find_fault(manifest):
                path, error = fault
                error.source = Source(origin, document.line_of(path))
                errors.append(error)
                if len(errors) == _MAX_PROBLEMS:
                    raise_all(errors)
            else:
                drop_server_fields(manifest)
                documents.append(document)
    raise_all(errors)
    return documents


def read_yaml(data: bytes | str, origin: str) -> Json:
    """Read a file of one document, such as a kubeconfig or chart values. An empty file gives None."""
    parser = Parser(origin, KUBERNETES)
    return parser.parse(_only_chunk(parser, data))


def read_program_yaml(data: bytes | str, origin: str) -> Located:
    """Read a project or stack file, with its lines. In these, `yes` and `on` are text, and no key may repeat."""
    parser = Parser(origin, PROGRAM)
    return parser.locate(_only_chunk(parser, data))


def read_as_typed(data: bytes | str, origin: str) -> Json:
    """Read a project or stack file with each number and boolean as the text that was typed."""
    parser = Parser(origin, AS_TYPED)
    return parser.locate(_only_chunk(parser, data)).value


def _only_chunk(parser: Parser, data: bytes | str) -> Chunk:
    with_content = (
        chunk for chunk in parser.split(data) if chunk.content_line - chunk.first_line < chunk.text.count("\n")
    )
    first = next(with_content, Chunk("", 1))
    if second := next(with_content, None):
        source = Source(parser.origin, second.content_line)
        raise KubewrightError("a second YAML document starts here, but the file may hold only one", source=source)
    return first


@cache
def _locate(chunk: Chunk, origin: str) -> Located:
    try:
        return Parser(origin, KUBERNETES).locate(chunk)
    except KubewrightError:  # Not all JSON is YAML.
        return Located(None, Source(origin, chunk.content_line), {})


def _refuse_joined_objects(chunk: Chunk, origin: str) -> None:
    """Refuse two objects with no `---` between them. kubectl keeps only the last, so the first would be pruned."""
    if chunk.text.count("\nmetadata:") > 1 and (second := _SECOND_KIND.search(chunk.text)):
        raise KubewrightError(
            "a second object starts in the same document",
            remedy="Put a line of `---` between the two.",
            source=Source(origin, chunk.first_line + chunk.text.count("\n", 0, second.end())),
        )


def _flatten(value: Json, prefix: Path) -> Iterator[tuple[Json, Path]]:
    if not isinstance(value, dict) or not isinstance(value.get("items", ""), (list, type(None))):
        yield value, prefix
        return
    for index, item in enumerate(value["items"] or ()):
        if isinstance(item, dict) and not item.get("kind") and not item.get("apiVersion"):
            item.update(apiVersion=value.get("apiVersion"), kind=str(value.get("kind", "")).removesuffix("List"))
        yield from _flatten(item, (*prefix, "items", index))


def _find_fault(manifest: Json) -> tuple[Path, KubewrightError] | None:
    """Return why this is not an object that can be applied, with the path at fault. Also drops null metadata fields."""
    if not isinstance(manifest, dict) or not (manifest.get("apiVersion") or manifest.get("kind")):
        return (), KubewrightError("is not a Kubernetes object: it has no apiVersion and no kind")
    if manifest.get("kind") in ("Kustomization", "Component") and "kustomize.config" in str(manifest.get("apiVersion")):
        return (), KubewrightError("is a kustomization", remedy="Give its folder to -k or a Directory.")
    metadata = manifest.get("metadata") or {}
    if not isinstance(metadata, dict):
        return ("metadata",), KubewrightError("metadata must be a mapping")
    for path, value in (
        (("apiVersion",), manifest.get("apiVersion")),
        (("kind",), manifest.get("kind")),
        (("metadata", "name"), metadata.get("name")),
    ):
        if value in (None, ""):
            has_generate_name = "generateName" in metadata and path[-1] == "name"
            remedy = "An object with only generateName could never be found again; give it a name."
            return path, KubewrightError(f"{'.'.join(path)} is missing", remedy=remedy if has_generate_name else None)
        if not isinstance(value, str):
            return _not_text(path)
    for field in ("namespace", "labels", "annotations"):
        if metadata.get(field, "") in (None, ""):
            metadata.pop(field, None)
    if not isinstance(metadata.get("namespace", ""), str):
        return _not_text(("metadata", "namespace"))
    for field in ("labels", "annotations"):
        if not isinstance(entries := metadata.get(field, {}), dict):
            return ("metadata", field), KubewrightError(f"metadata.{field} must be a mapping")
        for name, value in entries.items():
            if value is None:
                entries[name] = ""
            elif not isinstance(value, str):
                return _not_text(("metadata", field, name))
    return None


def _not_text(path: tuple[str, ...]) -> tuple[Path, KubewrightError]:
    remedy = "Quote it: unquoted numbers, and words such as yes, no, on and n, are not text."
    return path, KubewrightError(f"{'.'.join(path)} must be text", remedy=remedy)
