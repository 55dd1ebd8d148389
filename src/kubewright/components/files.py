"""ConfigFile and ConfigGroup: manifests from files, folders, patterns, URLs, YAML text and plain objects."""

import asyncio

from kubewright.contracts.component import Child, Contents, Request
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Options
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.serializer import to_json
from kubewright.manifest.sources import is_pattern, load_manifests, unmatched_patterns


async def expand(request: Request) -> Contents:
    inputs = request.inputs
    options = Options(skip_await=inputs.get("skipAwait") or None)
    locations = _texts(inputs, "file") + _texts(inputs, "files")
    documents = await asyncio.to_thread(load_manifests, locations, request.directory)  # Requests go out meanwhile.
    for text in _texts(inputs, "yaml"):
        documents += read_manifests(text, f"<yaml of {request.name}>")
    patterns = {location: location for location in locations if is_pattern(location, request.directory)}
    children = [
        Child(found.manifest, found.source, found.line_of, options=options, pattern=patterns.get(found.location, ""))
        for found in documents
    ]
    for index, item in enumerate(_listed(inputs.get("objs"))):
        objects = read_manifests(to_json(item), f"<objs[{index}] of {request.name}>")
        children += [Child(found.manifest, options=options, pattern="") for found in objects]
    return Contents(children, tuple(unmatched_patterns(patterns, request.directory)))


def _listed(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _texts(inputs: dict[str, Json], name: str) -> list[str]:
    texts = _listed(inputs.get(name))
    if not all(isinstance(text, str) for text in texts):
        raise KubewrightError(f"the input {name} must be text")
    return texts
