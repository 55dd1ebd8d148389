"""ConfigFile and ConfigGroup: manifests from files, folders, patterns, URLs, YAML text and plain objects."""

from kubewright.components.base import Child, Request
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Options
from kubewright.graph.values import Json
from kubewright.manifest.reading import read_manifests
from kubewright.manifest.sources import load_manifests
from kubewright.manifest.writing import to_json


async def expand(request: Request) -> list[Child]:
    inputs = request.inputs
    options = Options(skip_await=inputs.get("skipAwait") or None)
    documents = load_manifests(_texts(inputs, "file") + _texts(inputs, "files"), request.directory)
    for text in _texts(inputs, "yaml"):
        documents += read_manifests(text, f"<yaml of {request.name}>")
    children = [Child(one.manifest, one.source, one.line_of, options=options) for one in documents]
    for index, item in enumerate(_listed(inputs.get("objs"))):
        found = read_manifests(to_json(item), f"<objs[{index}] of {request.name}>")
        children += [Child(one.manifest, options=options) for one in found]
    return children


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(inputs: dict[str, Json], name: str) -> list[str]:
    texts = _listed(inputs.get(name))
    if not all(isinstance(text, str) for text in texts):
        raise KubewrightError(f"the input {name} must be text")
    return texts
