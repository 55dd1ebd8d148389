"""From an object as it was declared to the form that is sent. Pure."""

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
from kubewright.providers.objects import fields

REPLICAS = "spec.replicas"
_PLACEHOLDER_BUNDLES = ("", "Cg==", "XG4=")


def tidy(key: Key, body: Manifest, schema: Manifest | None) -> Manifest:
    """A copy without what server-side apply mishandles. `schema` is a custom resource's, where it is known."""
    form: Manifest = _without_nulls(body, None if is_built_in(key.group) else schema or {})
    form["metadata"] = _without_nulls(form["metadata"], None)
    if key.group_kind == SECRET and isinstance(form.get("stringData"), dict):
        # stringData is write-only: a key taken out of it would stay in data.
        texts = form.pop("stringData")
        if wrong := [name for name, text in texts.items() if not isinstance(text, str)]:
            raise KubewrightError(f"stringData.{wrong[0]} must be text", remedy="Quote it.")
        if not isinstance(data := form.get("data", {}), dict):
            raise KubewrightError("data must be a mapping")
        form["data"] = data | {name: b64encode(text.encode()).decode() for name, text in texts.items()}
    if key.group_kind == (RBAC, "ClusterRole") and "aggregationRule" in form:
        form.pop("rules", None)
    for place in left_to_cluster(key, form):
        del dig(form, *place[:-1])[place[-1]]
    return form


def own_account_alias(key: Key, form: Manifest) -> None:
    """The server fills either spelling from the other, so one that is not ours would bring back an old account."""
    spec = dig(pod_template(key, form), "spec")
    if account := dig(spec, "serviceAccountName") or dig(spec, "serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def left_to_cluster(key: Key, body: Manifest) -> list[Path]:
    paths = map(fieldpath.parse, ALLOCATED.get(key.group_kind, ()))
    return [place for path in paths for place, value in find(body, path) if value in ("", 0)]


def _without_nulls(value: Json, schema: Manifest | None) -> Json:
    """With no schema every null goes. With one, only those that it knows not to be nullable."""
    if isinstance(value, list):
        return [_without_nulls(item, schema and part_of(schema, "items")) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        own = schema and field_schema(schema, name)
        if item is not None or (own is not None and (not own or own.get("nullable"))):
            kept[name] = _without_nulls(item, own)
    return kept


def field_schema(schema: Manifest, name: str) -> Manifest:
    """Empty where the schema says nothing of the field."""
    known = part_of(schema, "properties")
    return part_of(known, name) if name in known else part_of(schema, "additionalProperties")


def part_of(schema: Json, *path: str) -> Manifest:
    """Empty unless it is a mapping: a declared schema is read before the server has judged it."""
    part = dig(schema, *path)
    return part if isinstance(part, dict) else {}


def leave_bundles(key: Key, form: Manifest, live: Manifest | None) -> None:
    """Drop CA bundles that are placeholders, or that an injector has taken over."""
    if key.group == ADMISSION:
        path = "webhooks[*].clientConfig.caBundle"
    elif key.group_kind in (API_SERVICE, CRD):
        path = "spec.caBundle" if key.group_kind == API_SERVICE else "spec.conversion.webhook.clientConfig.caBundle"
    else:
        return
    injectors = [
        entry.get("fieldsV1", {})
        for entry in (fields.entries(live) if live else ())
        if not (fields.is_deploy_tool(entry) or fields.is_person(entry["manager"]) or "kubewright" in entry["manager"])
    ]
    for place, bundle in list(find(form, fieldpath.parse(path))):
        theirs = counterpart(form, place, live)
        injected = theirs and dig(live, *theirs) and any(fields.covers(one, live, theirs) for one in injectors)
        if bundle in _PLACEHOLDER_BUNDLES or injected:
            del dig(form, *place[:-1])[place[-1]]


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


def keep_live_values(form: Manifest, live: Manifest, ignored: Iterable[str], *managers: str) -> None:
    """Make the ignored fields say what is live, since leaving out a field that only `managers` own would reset it."""
    for text in ignored:
        path = fieldpath.parse(text)
        if text == REPLICAS and isinstance(form.get("spec"), dict):
            if set(fields.managers_of(live, path)) - set(managers):
                form["spec"].pop("replicas", None)
                continue
            form["spec"].setdefault("replicas", None)
        for place, _ in reversed(list(find(form, path))):
            theirs = counterpart(form, place, live)
            if value := [value for _, value in find(live, theirs)] if theirs else []:
                dig(form, *place[:-1])[place[-1]] = deepcopy(value[0])
            elif theirs or (isinstance(place[-1], str) and not any(isinstance(step, int) for step in place)):
                del dig(form, *place[:-1])[place[-1]]


def drop(value: Manifest, paths: Iterable[str]) -> Manifest:
    """A copy without these fields."""
    value = deepcopy(value)
    for text in paths:
        for place, _ in reversed(list(find(value, fieldpath.parse(text)))):
            del dig(value, *place[:-1])[place[-1]]
    return value
