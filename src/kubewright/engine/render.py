"""A program's objects and outputs, with no cluster."""

from pathlib import Path

from msgspec import Struct

from kubewright.engine.catalog import Catalog
from kubewright.engine.expansion import Expansion
from kubewright.engine.tree import Program
from kubewright.graph.secrets import Redactor, mask, secret_shapes, shape_of
from kubewright.graph.values import Json, Manifest
from kubewright.providers.base import Resource


class Rendered(Struct):
    """What only a cluster would know reads `(known after apply)`."""

    objects: list[Manifest]
    resources: list[Resource]
    """One for each object, unmasked, with its options."""
    outputs: dict[str, Json]
    left_out: list[str]
    """The nodes that yield no objects without a cluster."""


async def expand_offline(program: Program, directory: Path, namespace: str, secrets: Redactor) -> Catalog:
    expansion = Expansion(program, directory, namespace, secrets, None)
    await expansion.advance()
    expansion.tolerant = True
    await expansion.advance()
    expansion.identifier.guessing = True
    await expansion.advance()
    return expansion.catalog


async def render(
    program: Program, directory: Path, namespace: str, secrets: Redactor, *, show_secrets: bool = False
) -> Rendered:
    """With an empty `namespace`, objects that name none are left so."""
    catalog = await expand_offline(program, directory, namespace, secrets)
    found = (resource for resource in catalog.resources.values() if resource.record.type == "object")
    resources = sorted(found, key=lambda resource: resource.node)
    exports = catalog.evaluate(program.graph.exports)
    objects, outputs = [resource.body for resource in resources], exports.value
    if not show_secrets:
        objects = [
            mask(one.body, {*one.record.secret, *secret_shapes(one.key.group_kind), *secrets.shapes_in(one.body)})
            for one in resources
        ]
        outputs = mask(outputs, {shape_of(outputs, path) for path in exports.secret} | secrets.shapes_in(outputs))
    yields_nothing = ("read", "child")
    left_out = [catalog.tree.name(one) for one in catalog.waiting if catalog.tree.nodes[one].type not in yields_nothing]
    return Rendered(objects, resources, outputs, left_out)
