"""An apply that is computed here and sent as an update, for what server-side apply cannot express.

That is a list with a repeated key, a map or list that becomes empty, and a default that must be derived anew.
"""

from collections.abc import Collection
from copy import deepcopy

from kubewright.graph.diff import same
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import is_built_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.ssa import defaults, fields, managers
from kubewright.ssa.errors import Conflict
from kubewright.ssa.fields import Fields, leaves, step_for, tree_of, value_at
from kubewright.ssa.normalize import delete_at

_UNOWNED_METADATA = ("name", "namespace", "uid", "resourceVersion")


def is_needed(manifest: Manifest, live: Manifest, manager: str, owners: Collection[str]) -> bool:
    """Whether an apply would give a wrong result. A list that it cannot express shows only in the server's refusal."""
    key, ours = key_of(live), _held(live, owners)
    was_interrupted = any(_is_update_by(entry, manager) for entry in managers.entries(live))
    empties = _empties(manifest, live, ours, keeps_empty_lists=not is_built_in(key.group))
    return was_interrupted or empties or any(defaults.outdated(key, manifest, live))


def _empties(declared: Json, live: Json, ours: Fields, keeps_empty_lists: bool) -> bool:
    """When the server removes the last part of a map or list, it leaves null and not the declared empty one."""
    if not (ours.keys() - {"."} and live):
        return False
    if isinstance(declared, dict) and isinstance(live, dict):
        parts = [(item, live.get(name), ours.get(f"f:{name}", {})) for name, item in declared.items()]
    elif isinstance(declared, list) and isinstance(live, list) and (declared or keeps_empty_lists):
        steps = ((item, step_for(ours, item)) for item in declared)
        parts = [(item, value_at(live, (step,)), ours[step]) for item, step in steps if step]
    else:
        return False
    return not declared or any(_empties(*part, keeps_empty_lists) for part in parts)


def applied(manifest: Manifest, live: Manifest, owners: Collection[str]) -> Manifest:
    """The object with what the manifest declares, and without what only its `owners` had set."""
    # Entries about the status count too, because a controller may set annotations along with it.
    entries = live["metadata"].get("managedFields", ())
    others = [entry.get("fieldsV1", {}) for entry in entries if entry.get("manager") not in owners]
    current = deepcopy(live)
    for place in list(defaults.outdated(key_of(live), manifest, live)):
        delete_at(current, place)
    # The object's metadata stays, even where nobody owns a part of it.
    theirs = fields.union([*others, {"f:metadata": {"f:uid": {}}}])
    result: Manifest = _merged(manifest, current, _held(live, owners), theirs)
    return result


def _merged(declared: Json, live: Json, ours: Fields | None, theirs: Fields | None) -> Json:
    """A field set is None where its managers own nothing, and empty where they own the value as a whole."""
    is_atomic = not (ours or theirs) and (ours is not None or theirs is not None)
    if isinstance(declared, dict) and isinstance(live, dict) and not is_atomic:
        return _merged_map(declared, live, ours or {}, theirs or {})
    if isinstance(declared, list) and isinstance(live, list) and (ours or theirs):
        return _merged_list(declared, live, ours or {}, theirs or {})
    return declared


def _merged_map(declared: Manifest, live: Manifest, ours: Fields, theirs: Fields) -> Manifest:
    result = fields.without({name: item for name, item in live.items() if name not in declared}, ours, theirs)
    kept = {name: item for name, item in result.items() if f"f:{name}" in theirs or f"f:{name}" not in ours}
    for name, item in declared.items():
        held = ours.get(f"f:{name}"), theirs.get(f"f:{name}")
        # A map that was applied empty looks atomic, which these never are.
        is_granular = name in ("metadata", "labels", "annotations") and not any(held)
        kept[name] = _merged(item, live.get(name), *((None, None) if is_granular else held))
    return kept


def _merged_list(declared: list[Json], live: list[Json], ours: Fields, theirs: Fields) -> list[Json]:
    known = ours | theirs
    declared_steps, live_steps = ([step_for(known, item) for item in items] for items in (declared, live))
    items = []
    for item, step in zip(declared, declared_steps, strict=True):
        if step and declared_steps.count(step) == live_steps.count(step) == 1:
            item = _merged(item, live[live_steps.index(step)], ours.get(step), theirs.get(step))
        items.append(item)
    for index, (item, step) in enumerate(zip(live, live_steps, strict=True)):
        if step is None:
            if not any(_is_same_item(item, other) for other in declared):
                items.append(item)
        elif step not in declared_steps and step in theirs:
            items.insert(index, fields.without(item, ours.get(step, {}), theirs[step]))
    return items


def _is_same_item(unowned: Json, declared: Json) -> bool:
    """No field set gives the key of an item that nobody owns, such as one that admission added."""
    if isinstance(unowned, dict) and ("name" in unowned or not unowned):
        return bool(unowned.get("name", "") == (dig(declared, "name") or ""))
    return same(unowned, declared)


def conflicts(live: Manifest, after: Manifest, manager: str) -> list[Conflict]:
    """The fields of other managers that the write changes."""
    return [
        Conflict(spell(path), entry["manager"])
        for entry in managers.entries(live)
        if entry["manager"] != manager
        for leaf in leaves(entry.get("fieldsV1"))
        if leaf[-1] != "." and not same(value_at(live, leaf), value_at(after, leaf))
        for path in fields.paths_beyond(tree_of([leaf]), tree_of([leaf[:-1]]))
    ]


def managed_fields(manifest: Manifest, written: Manifest, manager: str) -> list[Manifest]:
    """The entries after the update, as if it had been an apply: the manager owns the declared fields and no others."""
    metadata = {name: item for name, item in manifest["metadata"].items() if name not in _UNOWNED_METADATA}
    declared = {name: part for name, part in manifest.items() if name not in ("apiVersion", "kind")}
    known = fields.union(entry.get("fieldsV1", {}) for entry in managers.entries(written))
    tree = _declared_fields(declared | {"metadata": metadata}, written, known)
    tree = {step: below for step, below in tree.items() if below or step not in ("f:metadata", "f:status")}
    ours = {"manager": manager, "operation": "Apply", "apiVersion": written["apiVersion"], "fieldsType": "FieldsV1"}
    entries = written["metadata"].get("managedFields", ())
    others = [entry for entry in entries if entry.get("manager") != manager or entry.get("subresource")]
    return [ours | {"fieldsV1": tree}, *others]


def _declared_fields(declared: Json, live: Json, known: Fields | None) -> Fields:
    """`known` are the fields of all managers, which show what is atomic and what a list's keys are."""
    if known == {}:
        return {}
    if isinstance(declared, dict) and isinstance(live, dict):
        return {
            f"f:{name}": _declared_fields(item, live[name], (known or {}).get(f"f:{name}"))
            for name, item in declared.items()
            if name in live and (item != [] or (known or {}).get(f"f:{name}") == {})
        }
    tree: Fields = {}
    for item in declared if known and isinstance(declared, list) else ():
        if known and (step := step_for(known, item)):
            below = _declared_fields(item, value_at(live, (step,)), known[step])
            tree[step] = {".": {}} | below if below else {}
    return tree


def _held(live: Manifest, names: Collection[str]) -> Fields:
    return fields.union(entry.get("fieldsV1", {}) for entry in managers.entries(live) if entry.get("manager") in names)


def _is_update_by(entry: Manifest, manager: str) -> bool:
    return (entry.get("manager"), entry["operation"], entry.get("subresource")) == (manager, "Update", None)
