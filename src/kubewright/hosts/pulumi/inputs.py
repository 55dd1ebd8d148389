"""From the properties of a Pulumi resource to the inputs of a node."""

import os
from collections.abc import Callable

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Manifest, Secret, Value
from kubewright.hosts.pulumi.values import revealed, with_parts_secret
from kubewright.hosts.yaml.inputs import check_cluster_property, cluster_inputs, object_inputs
from kubewright.hosts.yaml.tokens import Token, parse_token
from kubewright.manifest.exported import SERVER_METADATA

KUSTOMIZE_AS_IN_PULUMI = {"enablePlugins": True}
_NOT_CHART_INPUTS = ("compat", "resourceNames", "manifest")
"""What an SDK adds to a chart's inputs, or what only Pulumi's own provider reads."""


def token_for(type: str, properties: dict[str, Value]) -> Token:
    if type.partition(":")[0] not in ("kubernetes", "random") and type != "pulumi:providers:kubernetes":
        raise other_provider(type)
    kind, api_version = (revealed(properties.get(name)) for name in ("kind", "apiVersion"))
    if isinstance(kind, str) and isinstance(api_version, str):  # A custom resource's type is spelled in many ways.
        return Token("patch" if type.endswith(f":{kind}Patch") else "object", api_version, kind)
    return parse_token(type)


def other_provider(type: str) -> KubewrightError:
    name = type.removeprefix("pulumi:providers:").partition(":")[0]
    return KubewrightError(
        f"{type} needs Pulumi's {name} provider, and only kubernetes and random are supported",
        remedy="Keep that part in a Pulumi stack of its own, and hand its results over as settings.",
    )


def manifest_of(token: Token, properties: dict[str, Value], choose_name: Callable[[str | None], str]) -> Manifest:
    """`choose_name` gets the object's `generateName`, and is called only if it has no name."""
    manifest = object_inputs(token, properties | {"apiVersion": token.api_version, "kind": token.kind})
    if (token.api_version, token.kind) == ("v1", "Secret"):  # These are masked anyway, by rules that spare plain words.
        manifest |= {name: _unwrapped(manifest[name]) for name in ("data", "stringData") if name in manifest}
    metadata = with_parts_secret(manifest.get("metadata") or {})
    if isinstance(metadata, dict):
        # Pulumi leaves these out too, so programs hand on the whole metadata of another object.
        metadata = {name: value for name, value in metadata.items() if name not in SERVER_METADATA}
        # An SDK may mark all the metadata for one secret label. The name is no secret: Pulumi shows it in the id.
        metadata |= {name: revealed(metadata[name]) for name in ("name", "namespace") if name in metadata}
        if token.type == "object" and not metadata.get("name"):
            metadata["name"] = choose_name(revealed(metadata.pop("generateName", None)))
    return manifest | {"metadata": metadata}


def _unwrapped(value: Value) -> Value:
    return _unwrapped(value.value) if isinstance(value, Secret) else value


def component_inputs(properties: dict[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in properties.items() if value is not None and name not in _NOT_CHART_INPUTS}


def provider_inputs(properties: dict[str, Value], source: Source | None) -> Manifest:
    given = {name: value for name, value in properties.items() if value not in (None, "") and not name.startswith("__")}
    for name in given.keys() - {"version", "pluginDownloadURL", "renderYamlToDirectory"}:
        check_cluster_property(name, source)
    # SDKs fill this in from the variable. It must not lead past --kubeconfig or --sandbox to the user's real cluster.
    if revealed(given.get("kubeconfig")) == os.environ.get("KUBECONFIG"):
        given.pop("kubeconfig", None)
    if "renderYamlToDirectory" in given:  # What is written must not depend on where the stack keeps its state.
        given.setdefault("namespace", "default")
    return cluster_inputs(given)
