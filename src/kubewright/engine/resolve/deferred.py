"""What cannot be planned yet, as a plan shows it. Its records stay, because unknown does not mean absent."""

from collections.abc import Iterable, Iterator, Mapping

from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import NO_NODE, Need
from kubewright.engine.resolve.tree import component_of, label
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key, group_of
from kubewright.graph.kinds import is_namespaced
from kubewright.graph.nodes import READS
from kubewright.graph.plan import Change
from kubewright.graph.values import UNKNOWN, dig
from kubewright.graph.words import first_few
from kubewright.state.document import Origin, Record

Name = tuple[str, str, str]
"""Group, kind and name."""


def _text(catalog: Catalog, node: int, *path: str) -> str:
    value = catalog.tree.nodes[node].inputs
    while path and isinstance(value, dict):
        value, path = value.get(path[0]), path[1:]
    found = dig(catalog.evaluate(value).value, *path)
    return found if isinstance(found, str) and found != UNKNOWN else ""


def _expected(catalog: Catalog, index: int, namespace: str) -> tuple[Key, str]:
    """A waiting node's key and API version, as far as they are known."""
    node = catalog.tree.nodes[index]
    if catalog.registry.is_generated(node.type):
        return catalog.registry.generator(node.type).identify(node.name, {}, "")
    if not catalog.registry.takes_manifest(node.type):
        return Key("", label(node), "", node.name), ""
    api_version = _text(catalog, index, "apiVersion")
    group = group_of(api_version, label(node))
    namespace = "" if is_namespaced(group, label(node)) is False else namespace
    name = _text(catalog, index, "metadata", "name") or node.name
    return Key(group, label(node), _text(catalog, index, "metadata", "namespace") or namespace, name), api_version


def expected(catalog: Catalog, namespace: str) -> Iterator[tuple[int, Key]]:
    """The objects and generated values that wait, each with its node. Their namespace and cluster may yet change."""
    for node in catalog.waiting:
        type = catalog.tree.nodes[node].type
        if type == "object" or catalog.registry.is_generated(type):
            yield node, _expected(catalog, node, namespace)[0]
    for node, drafts in catalog.drafts.items():
        yield from ((node, draft.key(is_namespaced(*draft.group_kind) is not False)) for draft in drafts)


def known_names(catalog: Catalog) -> Iterator[tuple[int, Name]]:
    return ((node, (*key.group_kind, key.name)) for node, key in expected(catalog, ""))


def kept_records(catalog: Catalog, records: Iterable[Record]) -> dict[Key, int]:
    """The records that a waiting node may yet yield, each with that node."""
    by_origin = {
        catalog.tree.origins[node]: node for node in catalog.waiting if catalog.tree.nodes[node].type != "child"
    }
    by_name = {name: node for node, name in known_names(catalog)}
    records = list(records)
    recorded, declared = {record.origin for record in records}, set(catalog.tree.origins.values())
    # A component that is new may be one that has left, under another name or parent.
    newcomers = {
        _type_of(origin): node
        for origin, node in by_origin.items()
        if origin not in recorded and catalog.is_component(node)
    }
    found = {}
    for record in records:
        key = record.key
        node = by_name.get((key.group, key.kind, key.name), by_origin.get(record.origin))
        if node is None and record.origin and record.origin not in declared:
            node = newcomers.get(_type_of(record.origin))
        if node is not None and key not in catalog.resources:
            found[key] = node
    return found


def _type_of(origin: Origin) -> str:
    return origin[-1].partition(":")[0]


def changes(catalog: Catalog, nodes: set[int], records: Mapping[Key, Record], namespace: str) -> list[Change]:
    tree, found = catalog.tree, []
    kept: dict[int, list[Key]] = {}
    for key, node in kept_records(catalog, records.values()).items():
        if not catalog.registry.is_marker(records[key].type):
            kept.setdefault(node, []).append(key)
    for node, needs in catalog.waiting.items():
        if node in nodes and tree.nodes[node].type not in READS:
            entries = [(key, records[key].api_version) for key in kept.get(node, ())]
            if not entries or catalog.is_component(node):
                entries.insert(0, _expected(catalog, node, namespace))
            notes, source = (_reason(catalog, needs),), tree.nodes[node].source
            for key, version in entries:
                component = component_of(tree.origins[node], key)
                found.append(Change("deferred", key, version, notes=notes, source=source, component=component))
    for draft in (draft for node, drafts in catalog.drafts.items() if node in nodes for draft in drafts):
        key, child = draft.key(is_namespaced(*draft.group_kind) is not False), draft.child
        note = _reason(catalog, draft.needs) if draft.needs else "its CRD may come from something that is deferred"
        version, component = child.body["apiVersion"], component_of(tree.origins[draft.node], key)
        found.append(Change("deferred", key, version, notes=(note,), source=child.source, component=component))
    return found


def in_doubt(catalog: Catalog, records: list[Record]) -> list[Change]:
    """What a program's preview has not declared, and an unknown value may be hiding."""
    notes = ("the program declares it only once this run's values are known; if it then does not, it is deleted",)
    shown = (record for record in records if not catalog.registry.is_marker(record.type))
    return [Change("deferred", record.key, record.api_version, notes=notes) for record in shown]


def _reason(catalog: Catalog, needs: list[Need]) -> str:
    def words(need: Need) -> str:
        if need.node == NO_NODE:
            return "a value that this run brings"
        if need.key and need.path:
            return f"{spell(need.path)} of {need.key}"
        return str(need.key) if need.key and need.path is not None else catalog.tree.name(need.node)

    return f"waits for {first_few(dict.fromkeys(map(words, needs)))}"
