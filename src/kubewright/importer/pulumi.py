"""Finds the objects in the output of `pulumi stack export`."""

from collections.abc import Iterator
from itertools import chain

import msgspec
from msgspec import Struct

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import Item
from kubewright.graph.identity import key_of
from kubewright.graph.secrets import Shape, shape_step, strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.importer.cluster import ClusterReader
from kubewright.importer.found_object import FoundObject, from_manifest
from kubewright.tools.tasks import gather_all

_SIGNATURE = "4dabf18193072939515e22adb298388d"
"""The key that marks a secret, an asset or a reference among plain values."""
RELEASE = "kubernetes:helm.sh/v3:Release"


class PulumiResource(Struct, rename="camel"):
    urn: str
    type: str
    id: str = ""
    provider: str = ""
    custom: bool = False
    external: bool = False
    delete: bool = False
    protect: bool = False
    retain_on_delete: bool = False
    ignore_changes: list[str] = []
    replace_on_changes: list[str] = []
    custom_timeouts: dict[str, Json] | None = None
    inputs: Manifest = {}
    outputs: Manifest = {}


class _Deployment(Struct):
    resources: list[PulumiResource] | None = None


class StackExport(Struct):
    deployment: _Deployment


async def find(export: StackExport, cluster: ClusterReader) -> list[FoundObject]:
    kept = []
    for resource in export.deployment.resources or ():
        if not resource.custom or resource.external or resource.delete or resource.type.startswith("pulumi:"):
            continue
        if resource.type.startswith("kubernetes:") and not resource.type.endswith("Patch"):
            kept.append(resource)
        else:
            cluster.warn(f"{resource.type} {resource.urn.rpartition('::')[2]} is left out, and stays with Pulumi")
    cluster.warn_of_providers({resource.provider for resource in kept})
    return list(chain.from_iterable(await gather_all(_objects(resource, cluster) for resource in kept)))


async def _objects(resource: PulumiResource, cluster: ClusterReader) -> list[FoundObject]:
    """Find a resource's objects.

    Its id has the name that Pulumi generated and the namespace that its provider chose.
    """
    namespace, _, name = resource.id.rpartition("/")
    secret_paths = set(_secret_shapes(resource.inputs))
    if resource.type == RELEASE:
        values = {shape[1:] for shape in secret_paths if shape[0] == "values"}
        found = await cluster.release(name, namespace or cluster.namespace, values)
    else:
        found = await _object(resource, namespace, name, secret_paths, cluster)
    for found_object in found:
        found_object.protect, found_object.retain = resource.protect, resource.retain_on_delete
        if resource.type != RELEASE:
            found_object.ignore_changes = list(filter(_is_field_path, resource.ignore_changes))
            found_object.replace_on_changes = list(filter(_is_field_path, resource.replace_on_changes))
    if options := _options_left_out(resource):
        cluster.warn(f"{resource.urn.rpartition('::')[2]} is imported without {', '.join(options)}")
    return found


def _is_field_path(text: str) -> bool:
    """Pulumi writes a path as kubewright does. A lone `*` would also cover the object's name and kind."""
    try:
        return not isinstance(fieldpath.parse(text)[0], Item)
    except KubewrightError:
        return False


def _options_left_out(resource: PulumiResource) -> list[str]:
    """The paths of a Release name its inputs, and no field of its objects."""
    paths = {"ignoreChanges": resource.ignore_changes, "replaceOnChanges": resource.replace_on_changes}
    left_out = [
        f"{option} {text}"
        for option, texts in paths.items()
        for text in texts
        if resource.type == RELEASE or not _is_field_path(text)
    ]
    return left_out + (["customTimeouts"] if any((resource.custom_timeouts or {}).values()) else [])


async def _object(
    resource: PulumiResource, namespace: str, name: str, secret_paths: set[Shape], cluster: ClusterReader
) -> list[FoundObject]:
    api_version, _, kind = resource.type.removeprefix("kubernetes:").removeprefix("core/").rpartition(":")
    if not (api_version and name):
        raise KubewrightError(f"{resource.urn} has no API version in its type, or no id")
    identity = {"name": name, "namespace": namespace} if namespace else {"name": name}
    type_fields = {"apiVersion": api_version, "kind": kind}
    try:
        inputs = _unwrap_secrets(
            {field: value for field, value in resource.inputs.items() if not field.startswith("__")}
        )
    except (LookupError, TypeError, msgspec.DecodeError):
        found = await cluster.current(key_of(type_fields | {"metadata": identity}), api_version)
    else:
        metadata = inputs.get("metadata") or {}
        found = from_manifest(
            inputs | type_fields | {"metadata": isinstance(metadata, dict) and metadata | identity}, resource.urn
        )
    for found_object in found:
        texts = strings_in(found_object.manifest)
        found_object.secrets = {text for shape, text in texts if shape in secret_paths}
        found_object.secret_parts = secret_paths
    return found


def _unwrap_secrets(value: Json) -> Json:
    """Unwrap Pulumi's secrets. Raise LookupError if one is encrypted, since only Pulumi can read it."""
    if isinstance(value, list):
        return list(map(_unwrap_secrets, value))
    if not isinstance(value, dict):
        return value
    if _SIGNATURE in value:
        return _unwrap_secrets(msgspec.json.decode(value["plaintext"]))
    return {name: _unwrap_secrets(item) for name, item in value.items()}


def _secret_shapes(value: Json, shape: Shape = ()) -> Iterator[Shape]:
    if _is_marked(value):
        yield shape
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _secret_shapes(item, (*shape, name))
    elif isinstance(value, list):
        for item in value:
            # The item's name is hidden, so every item of the list is treated as secret.
            if _is_marked(item) or _is_marked(dig(item, "name")):
                yield shape
            yield from _secret_shapes(item, (*shape, shape_step(item)))


def _is_marked(value: Json) -> bool:
    return isinstance(value, dict) and _SIGNATURE in value
