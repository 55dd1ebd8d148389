"""Removes what the API server, controllers and other tools added to an object. It does no I/O."""

from collections.abc import Collection
from copy import deepcopy

from kubewright.graph.identity import key_of
from kubewright.graph.kinds import JOB, JOB_LABELS, SECRET, SERVICE
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.importer.found_object import FoundObject
from kubewright.manifest.exported import drop_server_fields
from kubewright.ssa import fields, managers
from kubewright.ssa.normalize import drop_injected_bundles
from kubewright.ssa.schema import field_schema

_MANAGED_BY = "app.kubernetes.io/managed-by"
_DEPLOY_TOOLS = ("Helm", "pulumi", "Terraform", "terraform")
_BOOKKEEPING_PREFIXES = (
    *("meta.helm.sh/", "pulumi.com/autonamed", "pulumi.com/patchFieldManager", "applyset.kubernetes.io/"),
    *("deprecated.daemonset.template.generation", "kubernetes.io/metadata.name", "kubernetes.io/service-account.uid"),
    *("kapp.k14s.io/original", "objectset.rio.cattle.io/applied"),
    *("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner"),
)


def selects_by_managed_by_label(manifests: Collection[Manifest]) -> bool:
    """Return whether any object selects by the `managed-by` label, in which case the label must be kept."""
    return any(
        (shape[-1] == _MANAGED_BY and shape[-2] != "labels") or (shape[-1] == "key" and text == _MANAGED_BY)
        for manifest in manifests
        for shape, text in strings_in({"spec": manifest.get("spec")})
    )


def clean_manifest(found: FoundObject, keep_managed_by_label: bool) -> Manifest:
    """Return the manifest to declare. The defaults of built-in kinds are removed later, by `TypeMatcher`."""
    live, key = found.manifest, key_of(found.manifest)
    # Managed fields that were recorded for another API version may name different fields.
    versions = {entry.get("apiVersion") for entry in managers.entries(live)}
    manifest = _declared_fields(live) if versions == {live["apiVersion"]} else _without_allocations(deepcopy(live))
    if "uid" in live["metadata"]:
        manifest.pop("status", None)
        for field in ("ownerReferences", "generateName"):
            manifest["metadata"].pop(field, None)
        drop_injected_bundles(key, manifest, live)
    drop_server_fields(manifest)
    metadata = manifest["metadata"]
    for field in ("labels", "annotations"):
        entries = metadata.get(field) or {}
        metadata[field] = {name: text for name, text in entries.items() if not name.startswith(_BOOKKEEPING_PREFIXES)}
    if not keep_managed_by_label and metadata["labels"].get(_MANAGED_BY) in _DEPLOY_TOOLS:
        del metadata["labels"][_MANAGED_BY]
    manifest["metadata"] = {field: value for field, value in metadata.items() if value}
    without_defaults: Manifest = _without_defaults(manifest, found.schema) if found.schema else manifest
    return without_defaults


def _declared_fields(live: Manifest) -> Manifest:
    """Keep the fields that a person or a deploy tool set. The others belong to the server or to a controller."""
    entries = [entry for entry in managers.entries(live) if not managers.is_kubernetes(entry)]
    entries = [entry for entry in entries if entry.get("manager") != "kubectl-rollout"]
    has_tool = any(map(managers.is_deploy_tool, entries))
    trees = [fields.IDENTITY]
    for entry in entries:
        tree = entry.get("fieldsV1", {})
        manager = entry.get("manager", "")
        if has_tool and not (managers.is_deploy_tool(entry) or managers.is_person(manager)):
            # Skip the labels and annotations that a controller added.
            tree = {step: subtree for step, subtree in tree.items() if step != "f:metadata"}
        trees.append(tree)
    manifest: Manifest = _select_fields(live, fields.union(trees))
    if key_of(live).group_kind == SECRET and live.get("type") != "kubernetes.io/service-account-token":
        # Keys that were applied as stringData have no field manager under `data`.
        manifest["data"] = live.get("data", {})
    return manifest


def _select_fields(value: Json, tree: fields.Fields) -> Json:
    """Keep only the fields in `tree`. Unlike `fields.project`, this keeps the server's familiar field order."""
    if tree and isinstance(value, dict):
        return {name: _select_fields(item, tree[f"f:{name}"]) for name, item in value.items() if f"f:{name}" in tree}
    if tree and isinstance(value, list):
        return [_select_fields(item, tree[step]) for item in value if (step := fields.step_for(tree, item))]
    return value


def _without_allocations(manifest: Manifest) -> Manifest:
    """Remove the values that the server is known to allocate. This is for objects without managedFields."""
    kind, spec = key_of(manifest).group_kind, dig(manifest, "spec")
    if kind == SERVICE and dig(spec, "clusterIPs") and dig(spec, "ipFamilyPolicy") == "SingleStack":
        for field in ("clusterIPs", "ipFamilies", *(["clusterIP"] if spec.get("clusterIP") != "None" else [])):
            spec.pop(field, None)
    if kind == JOB and dig(spec, "selector") and not spec.get("manualSelector"):
        del spec["selector"]
        for labels in filter(None, [manifest["metadata"].get("labels"), dig(spec, "template", "metadata", "labels")]):
            for name in JOB_LABELS:
                labels.pop(name, None)
    return manifest


def _without_defaults(value: Json, schema: Manifest) -> Json:
    if isinstance(value, list):
        return [_without_defaults(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    required = schema.get("required", ())
    return {
        name: _without_defaults(item, property_schema)
        for name, item in value.items()
        if "default" not in (property_schema := field_schema(schema, name))
        or name in required
        or name not in schema.get("properties", ())
        or (type(item), item) != (type(property_schema["default"]), property_schema["default"])
    }
