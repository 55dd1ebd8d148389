"""Taking an object over from the tool that made it, so that fields which the program drops really go."""

from collections.abc import Collection

from kubewright.graph.values import Json, Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.providers.objects import fields, ownership
from kubewright.providers.objects.fields import Fields
from kubewright.providers.objects.lending import leaves, tree_of

_DECLARED_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def _split(live: Manifest, former: Collection[str]) -> tuple[Fields, list[Manifest]]:
    """All that the former owners hold, and the other entries."""
    trees, left = [], []
    for entry in live["metadata"].get("managedFields", ()):
        if entry.get("manager") in former and not entry.get("subresource"):
            trees.append(tree := entry.get("fieldsV1", {}))
            if "f:stringData" in tree and live["kind"] == "Secret":
                trees.append({"f:data": tree["f:stringData"]})
        else:
            left.append(entry)
    return fields.union(trees), left


def _bare(value: Manifest, former: Collection[str]) -> Manifest:
    taken, left = _split(value, former)
    bare: Manifest = fields.without(value, taken, fields.union(entry.get("fieldsV1", {}) for entry in left))
    return bare


async def preview(
    client: Client, api: Api, applied: Manifest, form: Manifest, former: Collection[str], manager: str
) -> Manifest:
    """From a forced dry-run, the object once the fields that only its former owners set are gone, or defaulted."""
    bare = _overlaid(_bare(applied, former), _empty_lists(form))
    return applied if bare == applied else await tried(client, api, applied, bare, manager)


async def preview_unmerged(
    client: Client, api: Api, live: Manifest, form: Manifest, former: Collection[str], manager: str
) -> Manifest:
    """For a form that is invalid beside the old fields, as is one kind of probe in place of another."""
    return await tried(client, api, live, _overlaid(_bare(live, former), form), manager)


def _empty_lists(form: Manifest) -> Manifest:
    """An apply keeps these, though it does not come to own them."""
    below = {name: _empty_lists(item) for name, item in form.items() if isinstance(item, dict)}
    return {name: [] for name, item in form.items() if item == []} | {name: one for name, one in below.items() if one}


def _overlaid(below: Json, above: Json) -> Json:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _overlaid(below.get(name), item) for name, item in above.items()}
    return above


async def tried(client: Client, api: Api, before: Manifest, after: Manifest, manager: str) -> Manifest:
    """A dry-run of an update that holds no resourceVersion, which a busy object would outrun."""
    metadata = before["metadata"]
    parts = {name: after.get(name) for name in {**before, **after} if name not in ("metadata", "status")}
    values = {name.replace("~", "~0").replace("/", "~1"): value for name, value in parts.items()}
    values |= {f"metadata/{name}": after["metadata"].get(name) for name in _DECLARED_METADATA}
    patch: list[Json] = [{"op": "add", "path": f"/{path}", "value": value} for path, value in values.items()]
    patch += [{"op": "remove", "path": f"/{path}"} for path, value in values.items() if value is None]
    result = await client.patch(
        api, metadata.get("namespace", ""), metadata["name"], patch, manager=manager, dry_run=True
    )
    result["metadata"]["managedFields"] = metadata.get("managedFields", [])
    return result


def managed_fields(live: Manifest, api: Api, manager: str, former: Collection[str], declared: Fields) -> list[Manifest]:
    """Ours holds the former owners' fields, so that the next apply removes those that it leaves out.

    A `kubectl edit` or a script that set a declared field loses its share, which would keep that field for ever.
    """
    taken, left = _split(live, former)
    ours = {"manager": manager, "operation": "Apply", "apiVersion": api.api_version, "fieldsType": "FieldsV1"}
    entries = [ours | {"fieldsV1": fields.union([fields.owned_by(live, manager) or {}, taken])}]
    for entry in left:
        if entry["operation"] == "Update" and entry.get("subresource") != "status" and not fields.is_kubernetes(entry):
            kept = set(leaves(entry.get("fieldsV1"))) - set(leaves(declared))
            # Nor does it keep a list's item, or a map, of which it no longer holds any part.
            kept = {leaf for leaf in kept if leaf[-1] != "." or _holds_part(kept, leaf[:-1])}
            entries.append(entry | {"fieldsV1": tree_of(kept)})
        elif entry.get("manager") != manager:
            entries.append(entry)
    return [entry for entry in entries if entry.get("fieldsV1")]


def _holds_part(held: Collection[tuple[str, ...]], node: tuple[str, ...]) -> bool:
    return any(leaf[: len(node)] == node and leaf[-1] != "." for leaf in held)


async def take_over(client: Client, api: Api, live: Manifest, manager: str, declared: Fields) -> None:
    former = ownership.former_owners(live, manager)
    if live["metadata"].get("managedFields"):
        await ownership.rewrite(
            client, api, live, manager, lambda now: managed_fields(now, api, manager, former, declared)
        )
