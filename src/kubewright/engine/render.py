"""A program's objects and outputs, with no cluster."""

from pathlib import Path

from msgspec import Struct

from kubewright.contracts.registry import Registry
from kubewright.contracts.steps import Resource
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.expand import Expansion
from kubewright.engine.resolve.tree import Program
from kubewright.graph.nodes import READS, Graph
from kubewright.graph.secrets import Redactor, mask, secret_shapes, strings_in
from kubewright.graph.values import UNKNOWN, Json, Manifest, dig

DO_NOT_APPLY = "kubewright.dev/do not apply"
"""No annotation may have spaces in its name, so the API server refuses any object that carries this one."""


class Offline(Struct, frozen=True):
    """What a program yields with no cluster, unmasked. What only a cluster would know reads `(known after apply)`."""

    resources: list[Resource]
    outputs: dict[str, Json]
    left_out: list[str]
    """The nodes that yield no objects without a cluster."""


async def expand_offline(
    program: Program, registry: Registry, directory: Path, namespace: str, secrets: Redactor
) -> Catalog:
    """With an empty `namespace`, objects that name none are left so."""
    if program.dialogue:
        from kubewright.engine.dialogue.calls import CallQueue
        from kubewright.engine.dialogue.preview import run_preview

        first = Expansion(Program(Graph(), program.read_secret), registry, directory, namespace, secrets)
        first.identifier.assumes_namespaced = True
        calls = CallQueue(first, {}, namespace, secrets, lambda _: None, is_preview=True, waits=False)
        program = await run_preview(program, calls, first.advance)
    expansion = Expansion(program, registry, directory, namespace, secrets)
    await expansion.advance()
    if program.supplies:
        program.supplies.skips_unknown_inputs = True
        await expansion.advance()
    expansion.allows_unknown = True
    await expansion.advance()
    expansion.identifier.assumes_namespaced = True
    await expansion.advance()
    return expansion.catalog


async def render(program: Program, registry: Registry, directory: Path, namespace: str, secrets: Redactor) -> Offline:
    catalog = await expand_offline(program, registry, directory, namespace, secrets)
    outputs = catalog.evaluate(catalog.exports).value
    if program.supplies:
        program.supplies.require_all_used(catalog)
    objects = (resource for resource in catalog.resources.values() if resource.record.type == "object")
    types = {node: catalog.tree.nodes[node].type for node in catalog.waiting}
    left_out = [node for node, type in types.items() if not (type in READS or registry.is_generated(type))]
    return Offline(
        sorted(objects, key=lambda resource: resource.node),
        outputs,
        list(map(catalog.tree.name, left_out)),
    )


def has_placeholders(printed: Manifest) -> bool:
    return dig(printed, "metadata", "annotations", DO_NOT_APPLY) is not None


def printable(resource: Resource, secrets: Redactor, *, show_secrets: bool) -> Manifest:
    """The masked manifest. If a placeholder stands in it, it is marked so that the API server refuses it."""
    manifest = resource.body
    if not show_secrets:
        shapes = {*resource.record.secret, *secret_shapes(resource.key.group_kind), *secrets.shapes_in(manifest)}
        manifest = mask(manifest, shapes)
    if manifest != resource.body:
        why = "It holds masked values. --show-secrets prints them."
    elif any(UNKNOWN in text for _, text in strings_in(manifest)):
        why = "It holds values that only a cluster knows."
    else:
        return manifest
    metadata = manifest["metadata"]
    return manifest | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | {DO_NOT_APPLY: why}}}
