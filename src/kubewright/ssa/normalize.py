"""Turning a declared manifest into the one that is sent."""

from base64 import b64encode
from collections.abc import Iterable
from copy import deepcopy

from kubewright.graph import fieldpath
from kubewright.graph.diff import keyed
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import find
from kubewright.graph.identity import Key
from kubewright.graph.kinds import ADMISSION, ALLOCATED, API_SERVICE, CRD, RBAC, SECRET, is_built_in, pod_template
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.ssa import fields, managers
from kubewright.ssa.schema import field_schema, subschema

REPLICAS = "spec.replicas"
_PLACEHOLDER_BUNDLES = ("", "Cg==", "XG4=")
_CA_BUNDLES = {API_SERVICE: "spec.caBundle", CRD: "spec.conversion.webhook.clientConfig.caBundle"}


def for_apply(key: Key, declared: Manifest, schema: Manifest | None = None) -> Manifest:
    """Return a copy without what server-side apply mishandles. `schema` is a custom resource's, where it is known."""
    manifest: Manifest = _without_nulls(declared, None if is_built_in(key.group) else schema or {})
    manifest["metadata"] = _without_nulls(manifest["metadata"], None)
    if key.group_kind == SECRET and isinstance(manifest.get("stringData"), dict):
        _encode_string_data(manifest)
    if key.group_kind == (RBAC, "ClusterRole") and "aggregationRule" in manifest:
        manifest.pop("rules", None)
    for place in server_filled(key, manifest):
        _delete(manifest, place)
    return manifest


def _encode_string_data(secret: Manifest) -> None:
    """`stringData` is write-only, so a key that is removed from it would stay in `data`."""
    texts = secret.pop("stringData")
    if wrong := [name for name, text in texts.items() if not isinstance(text, str)]:
        raise KubewrightError(f"stringData.{wrong[0]} must be text", remedy="Quote it.")
    if not isinstance(data := secret.get("data", {}), dict):
        raise KubewrightError("data must be a mapping")
    secret["data"] = data | {name: b64encode(text.encode()).decode() for name, text in texts.items()}


def set_both_account_fields(key: Key, manifest: Manifest) -> None:
    """The server fills each of the two from the other, so one that we do not own would bring back an old account."""
    spec = dig(pod_template(key, manifest), "spec")
    if account := dig(spec, "serviceAccountName") or dig(spec, "serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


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
            _delete(manifest, place)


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


def keep_live_values(manifest: Manifest, live: Manifest, ignored: Iterable[str], *own_managers: str) -> None:
    """Give the ignored fields their live values. Leaving out a field that only we own would reset it."""
    for text in ignored:
        path = fieldpath.parse(text)
        if text == REPLICAS and isinstance(manifest.get("spec"), dict):
            if set(managers.managers_of(live, path)) - set(own_managers):
                manifest["spec"].pop("replicas", None)
                continue
            manifest["spec"].setdefault("replicas", None)
        for place, _ in reversed(list(find(manifest, path))):
            theirs = counterpart(manifest, place, live)
            live_values = [value for _, value in find(live, theirs)] if theirs else []
            if live_values:
                dig(manifest, *place[:-1])[place[-1]] = deepcopy(live_values[0])
            elif theirs or not any(isinstance(step, int) for step in place):
                _delete(manifest, place)


def without_paths(manifest: Manifest, paths: Iterable[str]) -> Manifest:
    """Return a copy without these fields."""
    manifest = deepcopy(manifest)
    for text in paths:
        for place, _ in reversed(list(find(manifest, fieldpath.parse(text)))):
            _delete(manifest, place)
    return manifest


def merged(below: Json, above: Json) -> Json:
    """Lay one value over another as an apply would: maps field by field, and keyed lists item by item."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: merged(below.get(name), item) for name, item in above.items()}
    if isinstance(below, list) and isinstance(above, list) and (by_key := keyed(below, above)):
        old, new = by_key
        return [merged(old.pop(key, None), item) for key, item in new.items()] + list(old.values())
    return above


def _delete(manifest: Manifest, place: Path) -> None:
    del dig(manifest, *place[:-1])[place[-1]]
