"""The paths in `ignore_changes` and `replace_on_changes` must name fields, or they would silently do nothing."""

from collections import defaultdict
from collections.abc import Iterable

from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView
from kubewright.engine.resolve.catalog import Catalog
from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import crd_key
from kubewright.graph.values import Manifest
from kubewright.ssa.schema import missing_step, near_match, schema_of

_OPTIONS = ("ignore_changes", "replace_on_changes")


async def unknown(catalog: Catalog, view: PlanView, new: Iterable[Key]) -> list[KubewrightError]:
    """A path that a component or a transform gives to many objects needs to fit only one of them."""
    if not any(getattr(catalog.resources[key].options, option) for key in new for option in _OPTIONS):
        return []
    sharing: dict[tuple[str, str, int | None], list[Resource]] = defaultdict(list)
    for resource in catalog.resources.values():
        for option in _OPTIONS if catalog.registry.takes_manifest(resource.record.type) else ():
            for text in getattr(resource.options, option):
                sharing[option, text, _declaring_node(catalog, resource, option, text)].append(resource)
    errors = []
    for (option, text, node), resources in sharing.items():
        is_whole = not (catalog.waiting or catalog.drafts if node is None else catalog.unfinished(node))
        if is_whole and (error := await _unknown_path_error(view, option, text, resources)):
            errors.append(error)
    return errors


def _declaring_node(catalog: Catalog, resource: Resource, option: str, text: str) -> int | None:
    """None where a transform added the path."""
    node: int | None = resource.node
    while node is not None and text not in getattr(catalog.tree.nodes[node].options, option):
        node = catalog.tree.nodes[node].parent
    return node


async def _unknown_path_error(
    view: PlanView, option: str, text: str, resources: list[Resource]
) -> KubewrightError | None:
    path = fieldpath.parse(text)
    lives = (step.live for resource in resources if (step := view.steps.get(resource.key)))
    if any(any(fieldpath.find(body, path)) for body in (*(resource.body for resource in resources), *lives)):
        return None
    misses = []
    for resource in {resource.key.group_kind: resource for resource in resources}.values():
        if (miss := missing_step(await _schema(view, resource) or {}, path)) is None:
            return None
        misses.append((*miss, resource))
    position, known, nearest = max(misses, key=lambda miss: miss[0])
    return KubewrightError(
        f"{option} names {text}, and a {nearest.key.kind} has no {fieldpath.spell(path[: position + 1])}",
        remedy=near_match(str(path[position]), known) or "Write the path with the field names of the manifest.",
        subject=nearest.key,
        source=nearest.source,
    )


async def _schema(view: PlanView, resource: Resource) -> Manifest | None:
    key, cluster = resource.key, view.cluster(resource.key)
    if (api := cluster.api(resource.record.api_version, key.kind)) is None:
        return None
    if crd := view.desired.get(crd_key(api.group, api.plural, key.cluster)):
        return schema_of(crd.body, api.version)
    return await cluster.schemas.of(api)
