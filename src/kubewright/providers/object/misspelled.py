"""Naming a misspelled field as the user wrote it, with its near match."""

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.steps import Resource
from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.fieldpath import FieldPath, Item, spell
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.ssa import errors
from kubewright.ssa.schema import near_match, unknown_fields


async def explained(cluster: Cluster, api: Api, resource: Resource, error: ApiError) -> Problems:
    """The server names only the first unknown field of a map, under list keys that the user may never have written."""
    faults = errors.explain(error, resource.key, resource.body, resource.source_of)
    schema = await cluster.schemas.of(api) if errors.may_blame_unknown_field(error) else None
    if not (unknown := unknown_field_errors(resource, schema or {})):
        return faults
    return Problems([*unknown, *(fault for fault in faults.errors if "unknown field" not in fault.message)])


def unknown_field_errors(resource: Resource, schema: Manifest) -> list[KubewrightError]:
    return [
        KubewrightError(
            f"unknown field {spell(_with_names(resource.body, path))}",
            remedy=near_match(str(path[-1]), known) or "Check its spelling and indentation.",
            source=resource.source_of(path),
            subject=resource.key,
        )
        for path, known in unknown_fields(resource.body, schema)
        if dig(resource.body, *path) is not None  # A null is not sent.
    ]


def _with_names(value: Json, path: Path) -> FieldPath:
    """An item that has a name is easier to find by that than by its position."""
    steps: list[str | int | Item] = []
    for step in path:
        value = value[step]
        name = dig(value, "name") if isinstance(step, int) else None
        steps.append(Item((("name", name),)) if isinstance(name, str) else step)
    return tuple(steps)
