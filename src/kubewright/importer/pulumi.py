"""The objects in the output of `pulumi stack export`."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.secrets import Shape, shape_step
from kubewright.graph.values import Json, Manifest, dig
from kubewright.importer.cluster import Cluster
from kubewright.importer.found import Found, written
from kubewright.importer.hiding import texts_at
from kubewright.providers.context import gather_all

_SIGNATURE = "4dabf18193072939515e22adb298388d"
"""The key that marks a secret, an asset or a reference among plain values."""
_RELEASE = "kubernetes:helm.sh/v3:Release"


class Resource(Struct, rename="camel"):
    urn: str
    type: str
    id: str = ""
    provider: str = ""
    custom: bool = False
    external: bool = False
    delete: bool = False
    protect: bool = False
    retain_on_delete: bool = False
    inputs: Manifest = {}


class _Deployment(Struct):
    resources: list[Resource] | None = None


class Export(Struct):
    deployment: _Deployment


async def find(export: Export, cluster: Cluster) -> list[Found]:
    kept = []
    for resource in export.deployment.resources or ():
        if not resource.custom or resource.external or resource.delete or resource.type.startswith("pulumi:"):
            continue
        if resource.type.startswith("kubernetes:") and not resource.type.endswith("Patch"):
            kept.append(resource)
        else:
            cluster.warn(f"{resource.type} {resource.urn.rpartition('::')[2]} is left out, and stays with Pulumi")
    cluster.warn_of_providers({one.provider for one in kept})
    return [one for found in await gather_all(_objects(one, cluster) for one in kept) for one in found]


async def _objects(resource: Resource, cluster: Cluster) -> list[Found]:
    """The id has the name that Pulumi generated, and the namespace that its provider supplied."""
    namespace, _, name = resource.id.rpartition("/")
    secret = set(_secret_shapes(resource.inputs))
    if resource.type == _RELEASE:
        values = {shape[1:] for shape in secret if shape[0] == "values"}
        found = await cluster.release(name, namespace or cluster.namespace, values)
    else:
        found = await _object(resource, namespace, name, secret, cluster)
    for one in found:
        one.protect, one.retain = resource.protect, resource.retain_on_delete
    return found


async def _object(resource: Resource, namespace: str, name: str, secret: set[Shape], cluster: Cluster) -> list[Found]:
    api_version, _, kind = resource.type.removeprefix("kubernetes:").removeprefix("core/").rpartition(":")
    if not (api_version and name):
        raise KubewrightError(f"{resource.urn} has no API version in its type, or no id")
    identity = {"name": name, "namespace": namespace} if namespace else {"name": name}
    head = {"apiVersion": api_version, "kind": kind}
    try:
        inputs = _revealed({field: value for field, value in resource.inputs.items() if not field.startswith("__")})
    except (LookupError, TypeError, msgspec.DecodeError):
        found = await cluster.current(key_of(head | {"metadata": identity}), api_version)
    else:
        metadata = inputs.get("metadata") or {}
        found = written(inputs | head | {"metadata": isinstance(metadata, dict) and metadata | identity}, resource.urn)
    for one in found:
        one.secrets = texts_at(one.manifest, secret)
    return found


def _revealed(value: Json) -> Json:
    """Raises LookupError where only Pulumi can read a value."""
    if isinstance(value, list):
        return list(map(_revealed, value))
    if not isinstance(value, dict):
        return value
    if _SIGNATURE in value:
        return _revealed(msgspec.json.decode(value["plaintext"]))
    return {name: _revealed(item) for name, item in value.items()}


def _secret_shapes(value: Json, shape: Shape = ()) -> Iterator[Shape]:
    if _is_marked(value):
        yield shape
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _secret_shapes(item, (*shape, name))
    elif isinstance(value, list):
        for item in value:
            if _is_marked(item) or _is_marked(dig(item, "name")):  # Its name is unknown, so it may be any of them.
                yield shape
            yield from _secret_shapes(item, (*shape, shape_step(item)))


def _is_marked(value: Json) -> bool:
    return isinstance(value, dict) and _SIGNATURE in value
