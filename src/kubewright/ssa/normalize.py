"""Turning a declared manifest into the one that is sent."""

from base64 import b64encode

from kubewright.graph import fieldpath
from kubewright.graph.diff import keyed
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import find
from kubewright.graph.identity import Key
from kubewright.graph.kinds import ADMISSION, ALLOCATED, API_SERVICE, CRD, JOB, RBAC, SECRET, is_built_in, pod_template
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.ssa import fields, managers
from kubewright.ssa.schema import field_schema, subschema

_PLACEHOLDER_BUNDLES = ("", "Cg==", "XG4=")
_CA_BUNDLES = {API_SERVICE: "spec.caBundle", CRD: "spec.conversion.webhook.clientConfig.caBundle"}
_TEXT_MAPS = {
    *("labels", "annotations", "matchLabels", "nodeSelector", "data", "binaryData", "stringData"),
    *("parameters", "volumeAttributes", "options"),
}
"""The fields of built-in kinds that map keys to text. So does the `selector` of the kinds in the core group."""


def for_apply(key: Key, declared: Manifest, schema: Manifest | None = None) -> Manifest:
    """Return a copy without what server-side apply mishandles. `schema` is a custom resource's, where it is known."""
    manifest: Manifest = _without_nulls(declared, None if is_built_in(key.group) else schema or {})
    manifest["metadata"] = _without_nulls(manifest["metadata"], None)
    if key.group_kind == SECRET and isinstance(manifest.get("stringData"), dict):
        _encode_string_data(manifest)
    if key.group_kind == (RBAC, "ClusterRole") and "aggregationRule" in manifest:
        manifest.pop("rules", None)
    if key.group_kind == ("", "ServiceAccount") and isinstance(manifest.get("secrets"), list):
        # A reference without a name refers to nothing, and once it is stored the server refuses every apply.
        manifest["secrets"] = [item for item in manifest["secrets"] if item not in (None, {}, {"name": ""})]
    for place in server_filled(key, manifest):
        delete_at(manifest, place)
    return manifest


def with_empty_texts(key: Key, declared: Manifest) -> Manifest:
    """The server reads a null in a map of text as an empty text, so Helm and `kubectl create` keep the key."""
    names = _TEXT_MAPS if key.group else {*_TEXT_MAPS, "selector"}

    def filled(value: Json, field: str) -> Json:
        if isinstance(value, list):
            return [filled(item, "") for item in value]
        if not isinstance(value, dict) or field == "openAPIV3Schema":
            return value
        is_label_selector = field == "selector" and not value.keys().isdisjoint(("matchLabels", "matchExpressions"))
        if field in names and not is_label_selector and not any(isinstance(item, dict) for item in value.values()):
            return {name: "" if item is None else item for name, item in value.items()}
        return {name: filled(item, name) for name, item in value.items()}

    if is_built_in(key.group):
        return {name: filled(part, name) for name, part in declared.items()}
    return declared | {"metadata": filled(declared["metadata"], "metadata")}


def _encode_string_data(secret: Manifest) -> None:
    """`stringData` is write-only, so a key that is removed from it would stay in `data`."""
    texts = secret.pop("stringData")
    if wrong := [name for name, text in texts.items() if not isinstance(text, str)]:
        raise KubewrightError(f"stringData.{wrong[0]} must be text", remedy="Quote it.")
    if not isinstance(data := secret.get("data", {}), dict):
        raise KubewrightError("data must be a mapping")
    secret["data"] = data | {name: b64encode(text.encode()).decode() for name, text in texts.items()}


def set_both_account_fields(key: Key, manifest: Manifest) -> None:
    """Own both `serviceAccountName` and `serviceAccount`. Otherwise the server restores one from the other."""
    spec = dig(pod_template(key, manifest), "spec")
    if account := dig(spec, "serviceAccountName") or dig(spec, "serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def keep_job_labels(key: Key, manifest: Manifest, live: Manifest | None, *, gets_label: bool) -> None:
    """The server adds labels to a Job's Pod template, which an apply would remove along with the last declared one.

    It also gives the template's labels to a Job that has none, which the stack's own label would prevent. A live
    Job without them is left so.
    """
    if key.group_kind != JOB or (template := pod_template(key, manifest)) is None:
        return
    if isinstance(metadata := template.setdefault("metadata", {}), dict):
        labels = metadata.setdefault("labels", {})
        stays_bare = live is not None and live["metadata"].get("labels", {}).keys() <= {managers.PART_OF}
        if gets_label and isinstance(labels, dict) and not (stays_bare or manifest["metadata"].get("labels")):
            manifest["metadata"]["labels"] = dict(labels)


def server_filled(key: Key, manifest: Manifest) -> list[Path]:
    """The fields that the manifest leaves empty for the cluster to allocate."""
    paths = map(fieldpath.parse, ALLOCATED.get(key.group_kind, ()))
    return [place for path in paths for place, value in find(manifest, path) if value in ("", 0)]


def _without_nulls(value: Json, schema: Manifest | None) -> Json:
    """With no schema, every null is removed. With one, only those that it knows not to be nullable."""
    if isinstance(value, list):
        return [_without_nulls(item, schema and subschema(schema, "items")) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        item_schema = schema and field_schema(schema, name)
        if item is not None or (item_schema is not None and (not item_schema or item_schema.get("nullable"))):
            kept[name] = _without_nulls(item, item_schema)
    return kept


def drop_injected_bundles(key: Key, manifest: Manifest, live: Manifest | None) -> None:
    """Remove the CA bundles that are placeholders, or that an injector has taken over."""
    path = "webhooks[*].clientConfig.caBundle" if key.group == ADMISSION else _CA_BUNDLES.get(key.group_kind)
    if path is None:
        return
    injected = [entry.get("fieldsV1", {}) for entry in (managers.entries(live) if live else ()) if _may_inject(entry)]
    for place, bundle in list(find(manifest, fieldpath.parse(path))):
        theirs = counterpart(manifest, place, live)
        is_injected = theirs and dig(live, *theirs) and any(fields.covers(tree, live, theirs) for tree in injected)
        if bundle in _PLACEHOLDER_BUNDLES or is_injected:
            delete_at(manifest, place)


def _may_inject(entry: Manifest) -> bool:
    manager = entry["manager"]
    return not (managers.is_deploy_tool(entry) or managers.is_person(manager) or "kubewright" in manager)


def counterpart(value: Json, place: Path, other: Json) -> Path | None:
    """Where `place` in `value` is in `other`, whose lists may be in another order. None if its parent is missing."""
    found: list[str | int] = []
    for step in place:
        if type(other) is not type(value):
            return None
        theirs = step
        if isinstance(step, int) and (by_key := keyed(value, other)):
            key = list(by_key[0])[step]
            theirs = list(by_key[1]).index(key) if key in by_key[1] else len(other)
        found.append(theirs)
        value, other = value[step], dig(other, theirs)
    return tuple(found)


def merged(below: Json, above: Json) -> Json:
    """Lay one value over another as an apply would: maps field by field, and keyed lists item by item."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: merged(below.get(name), item) for name, item in above.items()}
    if isinstance(below, list) and isinstance(above, list) and (by_key := keyed(below, above)):
        old, new = by_key
        return [merged(old.pop(key, None), item) for key, item in new.items()] + list(old.values())
    return above


def delete_at(manifest: Manifest, place: Path) -> None:
    del dig(manifest, *place[:-1])[place[-1]]


def omit(manifest: Manifest, place: Path) -> None:
    """Delete a field and the maps that this leaves empty, since an apply would come to own those."""
    delete_at(manifest, place)
    if len(place) > 1 and isinstance(place[-2], str) and dig(manifest, *place[:-1]) == {}:
        omit(manifest, place[:-1])
