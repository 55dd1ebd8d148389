"""Taking out of an object what the server, controllers and other tools put there. Pure."""

from collections.abc import Collection
from copy import deepcopy

from kubewright.graph.identity import key_of
from kubewright.graph.kinds import JOB, SECRET, SERVICE
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.importer.found import Found
from kubewright.manifest.exported import drop_server_fields
from kubewright.providers.objects import fields
from kubewright.providers.objects.forms import field_schema, leave_bundles

_MANAGED_BY = "app.kubernetes.io/managed-by"
_TOOLS = ("Helm", "pulumi", "Terraform", "terraform")
_BOOKKEEPING = (
    *("meta.helm.sh/", "pulumi.com/autonamed", "pulumi.com/patchFieldManager", "applyset.kubernetes.io/"),
    *("deprecated.daemonset.template.generation", "kubernetes.io/metadata.name", "kubernetes.io/service-account.uid"),
    *("kapp.k14s.io/original", "objectset.rio.cattle.io/applied"),
    *("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner"),
)
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_IDENTITY: fields.Fields = {"f:apiVersion": {}, "f:kind": {}, "f:metadata": {"f:name": {}, "f:namespace": {}}}


def selects_by_tool(manifests: Collection[Manifest]) -> bool:
    """Whether something finds objects by the label that names their tool, which must then stay."""
    return any(
        (shape[-1] == _MANAGED_BY and shape[-2] != "labels") or (shape[-1] == "key" and text == _MANAGED_BY)
        for manifest in manifests
        for shape, text in strings_in({"spec": manifest.get("spec")})
    )


def cleaned(found: Found, keep_tool_label: bool) -> Manifest:
    """Built-in defaults are left to the walk over types."""
    live, key = found.manifest, key_of(found.manifest)
    versions = {entry.get("apiVersion") for entry in fields.entries(live)}  # Another version has other fields.
    manifest = _declared(live) if versions == {live["apiVersion"]} else _without_allocations(deepcopy(live))
    if "uid" in live["metadata"]:
        manifest.pop("status", None)
        for field in ("ownerReferences", "generateName"):
            manifest["metadata"].pop(field, None)
        leave_bundles(key, manifest, live)
    drop_server_fields(manifest)
    metadata = manifest["metadata"]
    for field in ("labels", "annotations"):
        entries = metadata.get(field) or {}
        metadata[field] = {name: text for name, text in entries.items() if not name.startswith(_BOOKKEEPING)}
    if not keep_tool_label and metadata["labels"].get(_MANAGED_BY) in _TOOLS:
        del metadata["labels"][_MANAGED_BY]
    manifest["metadata"] = {field: value for field, value in metadata.items() if value}
    plain: Manifest = _without_defaults(manifest, found.schema) if found.schema else manifest
    return plain


def _declared(live: Manifest) -> Manifest:
    """What somebody set. The rest is the server's or a controller's, and an apply leaves it in place."""
    entries = [entry for entry in fields.entries(live) if not fields.is_kubernetes(entry)]
    entries = [entry for entry in entries if entry.get("manager") != "kubectl-rollout"]
    has_tool = any(map(fields.is_deploy_tool, entries))
    trees = [_IDENTITY]
    for entry in entries:
        tree = entry.get("fieldsV1", {})
        manager = entry.get("manager", "")
        if has_tool and not (fields.is_deploy_tool(entry) or fields.is_person(manager)):
            tree = {step: below for step, below in tree.items() if step != "f:metadata"}  # A controller's notes.
        trees.append(tree)
    manifest: Manifest = _covered(live, fields.union(trees))
    if key_of(live).group_kind == SECRET and live.get("type") != "kubernetes.io/service-account-token":
        manifest["data"] = live.get("data", {})  # What was applied as stringData has no owner under data.
    return manifest


def _covered(value: Json, tree: fields.Fields) -> Json:
    """Unlike `fields.project`, it keeps the order in which the server writes fields, which is the usual one."""
    if tree and isinstance(value, dict):
        return {name: _covered(item, tree[f"f:{name}"]) for name, item in value.items() if f"f:{name}" in tree}
    if tree and isinstance(value, list):
        return [_covered(item, tree[step]) for item in value if (step := fields.step_for(tree, item))]
    return value


def _without_allocations(manifest: Manifest) -> Manifest:
    """With no record of who set what, as in the output of `kubectl get`, these are known to be the server's."""
    kind, spec = key_of(manifest).group_kind, dig(manifest, "spec")
    if kind == SERVICE and dig(spec, "clusterIPs") and dig(spec, "ipFamilyPolicy") == "SingleStack":
        for field in ("clusterIPs", "ipFamilies", *(["clusterIP"] if spec.get("clusterIP") != "None" else [])):
            spec.pop(field, None)
    if kind == JOB and dig(spec, "selector") and not spec.get("manualSelector"):
        del spec["selector"]
        for labels in filter(None, [manifest["metadata"].get("labels"), dig(spec, "template", "metadata", "labels")]):
            for name in _JOB_LABELS:
                labels.pop(name, None)
    return manifest


def _without_defaults(value: Json, schema: Manifest) -> Json:
    if isinstance(value, list):
        return [_without_defaults(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    needed = schema.get("required", ())
    return {
        name: _without_defaults(item, own)
        for name, item in value.items()
        if "default" not in (own := field_schema(schema, name))
        or name in needed
        or name not in schema.get("properties", ())
        or (type(item), item) != (type(own["default"]), own["default"])
    }
