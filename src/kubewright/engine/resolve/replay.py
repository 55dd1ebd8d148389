"""For a rollback: yielding the resources of an earlier revision in place of a program's."""

from collections import defaultdict
from dataclasses import replace

from kubewright.contracts.component import Child
from kubewright.contracts.revisions import Kept
from kubewright.contracts.snapshot import KeptOutput, Snapshot
from kubewright.contracts.view import PlanView
from kubewright.engine.resolve import drafts
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.drafts import Draft, Placement
from kubewright.engine.resolve.tree import Program, component_of
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node, Options
from kubewright.graph.values import Ref, Secret, Value
from kubewright.graph.wire import options_from_json
from kubewright.graph.words import first_few
from kubewright.tools.tasks import gather_all


def program_of(snapshot: Snapshot, caveats: list[str]) -> Program:
    nodes = [
        Node(
            node.type,
            node.name,
            {"kind": node.label},
            Options(depends_on=node.depends_on),
            node.parent,
            component=node.component,
            handle=node.handle,
        )
        for node in snapshot.nodes
    ]
    exports = {name: _export(output) for name, output in snapshot.outputs.items()}
    return Program(Graph(nodes, exports), snapshot=snapshot, caveats=caveats)


def _export(output: KeptOutput) -> Value:
    if output.field:
        return Ref(*output.field)
    return Secret(output.value) if output.is_secret else output.value


async def replay(snapshot: Snapshot, catalog: Catalog, view: PlanView) -> None:
    """Expand every node. An object whose kind the rollback has yet to bring stays a draft, as in a program."""
    view.secrets.add(snapshot.secrets)
    await gather_all(map(view.connect, {kept.key.cluster for kept in snapshot.resources}))
    by_type: dict[str, list[Kept]] = defaultdict(list)
    for kept in snapshot.resources:
        by_type[kept.record.type].append(kept)
    groups = await gather_all(
        catalog.registry.provider(group[0].record).revive(group, view) for group in by_type.values()
    )
    losses = {key: lost for group in groups for key, lost in group.losses.items()}
    for group in groups:
        catalog.caveats += group.caveats
        for kept in group.resources:
            _yield(catalog, kept, _draft(kept, view, losses))
    catalog.earlier_uids = {kept.key: kept.uid for kept in snapshot.resources if kept.uid}
    catalog.keys |= {index: list(node.looks_up) for index, node in enumerate(snapshot.nodes) if node.looks_up}
    in_cloud = {key for key, record in view.records.items() if catalog.registry.cloud_of(record.type)}
    adopted = _adopted_since(snapshot, catalog, view) - in_cloud
    for keys, words in ((in_cloud, "clusters and their pools"), (adopted, "objects that were adopted since then")):
        catalog.left_alone |= keys
        catalog.caveats += [f"{words} stay as they are: {first_few(sorted(keys))}"] if keys else []
    catalog.waiting.clear()


def _adopted_since(snapshot: Snapshot, catalog: Catalog, view: PlanView) -> set[Key]:
    """Objects adopted after the revision existed before it. A rollback deletes neither them nor their charts."""
    then = {kept.key for kept in snapshot.resources}
    newer = {key: component_of(record.origin, key) for key, record in view.records.items() if key not in then}
    adopted = newer.keys() & view.adopted
    charts = {chart for key, chart in newer.items() if catalog.registry.is_marker(view.records[key].type)}
    charts &= {newer[key] for key in adopted}
    return adopted | {key for key, component in newer.items() if component in charts}


def _draft(kept: Kept, view: PlanView, losses: dict[Key, tuple[str, ...]]) -> Draft:
    record, key = kept.record, kept.key
    child = Child(
        kept.body,
        type=record.type,
        stage=record.stage,
        pattern=record.pattern,
        losses=losses.get(key, ()),
        memento=kept.memento,
    )
    placement = Placement(view.cluster(key), key.cluster, view.stack.namespace)
    return Draft(child, kept.node, placement, _options(kept, view), set(record.secret), set(record.after))


def _options(kept: Kept, view: PlanView) -> Options:
    """A rollback lifts no protection, and an old consent to adopt does not cover whoever has the object now."""
    options, current = options_from_json(kept.options), view.records.get(kept.key, kept.record)
    return replace(
        options,
        protect=current.protect or options.protect,
        retain_on_delete=current.retain or options.retain_on_delete,
        adopt=None if options.adopt else options.adopt,
    )


def _yield(catalog: Catalog, kept: Kept, draft: Draft) -> None:
    record = kept.record
    if catalog.registry.takes_custom_inputs(record.type):
        catalog.add(drafts.resource_of(kept.key, record.api_version, draft, catalog.tree, is_manifest=False))
    else:
        catalog.drafts.setdefault(kept.node, []).append(draft)
