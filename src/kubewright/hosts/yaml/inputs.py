"""Converts a resource's `properties` into the inputs of its node."""

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Expr, Json, Manifest, Value
from kubewright.hosts.yaml.evaluation import call
from kubewright.hosts.yaml.tokens import Token
from kubewright.project.fields import unknown_name_error

_CLUSTER_INPUTS = ("kubeconfig", "context", "namespace")
PROVIDER_OPTIONS = {"enablePatchForce": "force_conflicts", "upsertExistingObjects": "adopt"}
"""Properties of a provider that are options of the resources that use it."""
_IGNORED_PROVIDER_PROPERTIES = (
    "alwaysRender",
    "clusterIdentifier",
    "deleteUnreachable",
    "enableConfigMapMutable",
    "enableSecretMutable",
    "enableServerSideApply",
    "helmReleaseSettings",
    "kubeClientSettings",
    "skipUpdateUnreachable",
    "suppressDeprecationWarnings",
    "suppressHelmHookWarnings",
)
_UNSUPPORTED_PROVIDER_PROPERTIES = {
    "cluster": "Choose the cluster by `context`.",
    "renderYamlToDirectory": "Use `kubewright render`.",
}


def object_inputs(token: Token, properties: dict[str, Value]) -> Manifest:
    manifest = {"apiVersion": token.api_version, "kind": token.kind} | properties
    for name, expected in (("apiVersion", token.api_version), ("kind", token.kind)):
        if not manifest[name]:
            raise KubewrightError(f"the property {name} is missing")
        if expected and manifest[name] != expected:
            raise KubewrightError(f"its type says that {name} is {expected}, but its properties give another")
    return _with_wire_names(manifest) if token.kind == "CustomResourceDefinition" else manifest


def _with_wire_names(value: Value) -> Value:
    """Restore the hyphens in keys such as `x-kubernetes-int-or-string`, which Pulumi spells with underscores."""
    if isinstance(value, list):
        return [_with_wire_names(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key.replace("_", "-") if key.startswith("x_kubernetes_") else key: _with_wire_names(item)
        for key, item in value.items()
    }


def check_cluster_property(name: str, source: Source | None) -> None:
    if name in _UNSUPPORTED_PROVIDER_PROPERTIES:
        remedy = _UNSUPPORTED_PROVIDER_PROPERTIES[name]
        raise KubewrightError(f"the property {name} is not supported", remedy=remedy, source=source)
    if name not in (known := (*_CLUSTER_INPUTS, *PROVIDER_OPTIONS, *_IGNORED_PROVIDER_PROPERTIES)):
        raise unknown_name_error("property", name, known, source)


def cluster_inputs(properties: dict[str, Value]) -> Manifest:
    return {name: properties[name] for name in _CLUSTER_INPUTS if name in properties}


def read_inputs(manifest: Manifest, identifier: Value, source: Source) -> Manifest:
    metadata = call(_metadata_of, [identifier], "get", source)
    return {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": metadata}


def _metadata_of(identifier: Json) -> Manifest:
    parts = identifier.split("/") if isinstance(identifier, str) else []
    if len(parts) not in (1, 2) or not all(parts):
        raise KubewrightError("id must be `name` or `namespace/name`")
    return dict(zip(("name", "namespace"), reversed(parts), strict=False))


def require_mapping(value: Value) -> dict[str, Value]:
    if not isinstance(value, dict | None):
        when = " whose keys are known before the run" if isinstance(value, Expr) else ""
        raise KubewrightError(f"properties must be a mapping{when}")
    return value or {}
