"""Finds the objects in a Terraform or OpenTofu state file."""

import re
from itertools import chain
from typing import Literal

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, group_of
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.importer.cluster import ClusterReader
from kubewright.importer.found_object import FoundObject, from_manifest
from kubewright.tools.tasks import gather_all

_TYPED_RESOURCE = re.compile(r"kubernetes_(?:default_)?(\w+?)(?:_(v\d\w*))?")
_NOT_OBJECTS = ("labels", "annotations", "env", "node_taint", "token_request", "config_map_v1_data", "secret_v1_data")
_INT_OR_STRING = ("port", "targetPort", "maxSurge", "maxUnavailable", "minAvailable")


class _Step(Struct):
    value: Json


class _Instance(Struct):
    attributes: Manifest = {}
    sensitive_attributes: list[list[_Step]] = []
    deposed: str = ""


class _TerraformResource(Struct):
    mode: str
    type: str
    name: str
    provider: str = ""
    instances: list[_Instance] = []


class TerraformState(Struct):
    version: Literal[4]
    resources: list[_TerraformResource] = []


async def find(state: TerraformState, cluster: ClusterReader) -> list[FoundObject]:
    cluster.warn_of_providers(
        {resource.provider for resource in state.resources if resource.type.startswith("kubernetes_")}
    )
    work = (
        _objects(resource, instance, cluster)
        for resource in state.resources
        for instance in resource.instances
        if resource.mode == "managed" and not instance.deposed
    )
    return list(chain.from_iterable(await gather_all(work)))


async def _objects(resource: _TerraformResource, instance: _Instance, cluster: ClusterReader) -> list[FoundObject]:
    """Find an instance's objects. Only kubernetes_manifest stores a real manifest, so the others are read live."""
    attributes, address = instance.attributes, f"{resource.type}.{resource.name}"
    typed = _TYPED_RESOURCE.fullmatch(resource.type)

    def text(*path: str | int, default: str | None = None) -> str:
        if not isinstance(value := dig(attributes, *path) or default, str):
            raise KubewrightError(f"{address} has no {path[-1]}")
        return value

    if resource.type == "helm_release":
        found = await cluster.release(text("name"), text("namespace", default="default"))
    elif resource.type == "kubernetes_manifest":
        manifest, sent = (dig(attributes, name, "value") for name in ("manifest", "object"))
        if manifest and not _was_converted(manifest, sent):  # After `terraform import`, state has no manifest.
            found = from_manifest(manifest, address)
        else:
            version, kind = text("object", "value", "apiVersion"), text("object", "value", "kind")
            namespace, name = (
                text("object", "value", "metadata", field, default="") for field in ("namespace", "name")
            )
            found = await cluster.current(Key(group_of(version, kind), kind, namespace, name), version)
    elif resource.type == "kubectl_manifest":
        version, kind = text("api_version"), text("kind")
        key = Key(group_of(version, kind), kind, text("namespace", default=""), text("name"))
        found = await cluster.current(key, version)
    elif typed and typed[1] not in _NOT_OBJECTS:
        api = await cluster.api(typed[1].replace("_", ""))
        key = Key(api.group, api.kind, text("metadata", 0, "namespace", default=""), text("metadata", 0, "name"))
        found = await cluster.current(key, api.api_version)
    else:
        cluster.warn(f"{address} is left out, and stays with Terraform")
        return []
    secrets = _sensitive_texts(resource.type, instance)
    for found_object in found:
        found_object.secrets = secrets
    return found


def _was_converted(value: Json, sent: Json, path: tuple[str, ...] = ()) -> bool:
    """Return whether the provider converted any value to the schema's type, as it does for `replicas = "3"`."""
    if isinstance(value, dict):
        return any(_was_converted(item, dig(sent, name), (*path, name)) for name, item in value.items())
    if isinstance(value, list):
        return any(_was_converted(item, dig(sent, index), path) for index, item in enumerate(value))
    if isinstance(sent, str) and path[:1] == ("spec",) and path[-1] in _INT_OR_STRING:
        # Terraform stores these fields as text, and sends them as numbers if they are all digits.
        return isinstance(value, str) and value.isdecimal()
    return sent is not None and isinstance(value, str) != isinstance(sent, str)


def _sensitive_texts(resource_type: str, instance: _Instance) -> set[str]:
    attributes = dict(instance.attributes)
    if resource_type == "kubernetes_manifest":
        attributes = {"manifest": dig(attributes, "manifest", "value")}
    values = [dig(setting, "value") for setting in attributes.get("set_sensitive") or ()]
    for steps in instance.sensitive_attributes:
        path = [dig(step.value, "value") if isinstance(step.value, dict) else step.value for step in steps]
        values.append(dig(attributes, *path))
    return {text for _, text in strings_in(values)}
