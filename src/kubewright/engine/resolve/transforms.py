"""Passing an object through the transforms of the components that hold it."""

from kubewright.contracts.component import Child
from kubewright.engine.resolve import drafts
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.drafts import Draft
from kubewright.engine.resolve.evaluate import Need
from kubewright.graph.nodes import Options, inherit
from kubewright.graph.secrets import shape_of


def transform(catalog: Catalog, draft: Draft, above: Options, own: Options, allow_unknown: bool) -> list[Need] | None:
    """None if a transform drops the object."""
    child, name = draft.child, draft.child.body["metadata"]["name"]
    for function in catalog.tree.options[draft.node].transforms:
        if (transformed := function(child.body, own)) is None:
            return None
        result, own = catalog.evaluate(transformed[0]), transformed[1]
        if result.needs and not allow_unknown:
            return result.needs
        child.body = drafts.with_name(result.value, name)
        draft.secret |= {shape_of(child.body, path) for path in result.secret}
        draft.reads = draft.reads | result.reads
    draft.options = inherit(above, own)
    return []


def transform_embedded(catalog: Catalog, draft: Draft, field: str, above: Options, allow_unknown: bool) -> list[Need]:
    """A transform that, say, moves images to a mirror must reach a chart's hooks too."""
    kept = []
    for manifest in draft.child.body[field]:
        embedded = Draft(Child(manifest), draft.node, draft.placement, above, set(), set())
        needs = transform(catalog, embedded, above, Options(), allow_unknown)
        if needs:
            return needs
        if needs is not None:
            kept.append(embedded.child.body)
    draft.child.body[field] = kept
    return []
