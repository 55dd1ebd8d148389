"""Taking the snapshots of a run that has succeeded."""

from collections import defaultdict

from msgspec.structs import replace

from kubewright.contracts.revisions import Kept
from kubewright.contracts.snapshot import KeptNode, KeptOutput, Snapshot
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView, Session
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.tree import label
from kubewright.graph.secrets import secret_paths, strings_in
from kubewright.graph.values import Ref, Value, dig
from kubewright.state.vault import output_entry
from kubewright.tools.tasks import gather_all


async def capture(session: Session, catalog: Catalog, exports: dict[str, Value]) -> dict[str, Snapshot]:
    """By cluster. A cloud's resources are left out, since a rollback leaves them as they are."""
    nodes = [_kept_node(catalog, index) for index in range(len(catalog.tree.nodes))]
    snapshots = {name: Snapshot(nodes) for name in sorted(session.journal.clusters_in_use())}
    records, read = session.journal.records, {key for found in catalog.resources.values() for key in found.record.after}
    for kept in await _kept_resources(session, catalog):
        is_source = kept.key in read and kept.key in records and session.registry.takes_manifest(kept.record.type)
        snapshots[kept.key.cluster].resources.append(replace(kept, uid=records[kept.key].uid) if is_source else kept)
    for snapshot in snapshots.values():
        snapshot.secrets = session.secrets.held_by("\n".join(_secret_fields(session, snapshot.resources)))
    for name, output in session.journal.state.outputs.items() if snapshots else ():
        source = exports.get(name)
        if output.vault is not None:
            value = session.connections[output.vault].vault.get(output_entry(name))
            snapshots[output.vault].outputs[name] = KeptOutput(value, is_secret=True)
        elif output.field and isinstance(source, Ref) and not _is_in_cloud(session, catalog.resources[output.field[0]]):
            snapshots[min(snapshots)].outputs[name] = KeptOutput(field=(source.node, source.path))
        else:
            snapshots[min(snapshots)].outputs[name] = KeptOutput(output.value)
    return snapshots


def _kept_node(catalog: Catalog, index: int) -> KeptNode:
    node = catalog.tree.nodes[index]
    looks_up = tuple(catalog.keys.get(index, ())) if node.type == "child" else ()
    return KeptNode(
        node.type, node.name, label(node), node.parent, node.options.depends_on, looks_up, node.component, node.handle
    )


def _is_in_cloud(session: Session, resource: Resource) -> bool:
    return session.registry.cloud_of(resource.record.type) is not None


async def _kept_resources(session: Session, catalog: Catalog) -> list[Kept]:
    view, by_type = PlanView(session, catalog.progress), defaultdict(list)
    for resource in catalog.resources.values():
        if not _is_in_cloud(session, resource):
            by_type[resource.record.type].append(resource)
    groups = await gather_all(
        session.registry.provider(group[0].record).keep(group, view) for group in by_type.values()
    )
    return [kept for group in groups for kept in group]


def _secret_fields(session: Session, resources: list[Kept]) -> list[str]:
    texts: list[str] = []
    for kept in resources:
        if shapes := session.journal.records.get(kept.key, kept.record).secret:
            for path in secret_paths(kept.body, shapes):
                texts += (text for _, text in strings_in(dig(kept.body, *path)))
    return texts
