"""Passing an object through the transforms of the components that hold it."""

from kubewright.components.base import Child
from kubewright.engine import drafts
from kubewright.engine.catalog import Catalog
from kubewright.engine.drafts import Draft
from kubewright.engine.evaluation import Need
from kubewright.graph.nodes import Options, inherit
from kubewright.graph.secrets import shape_of


def transform(catalog: Catalog, draft: Draft, above: Options, own: Options, tolerant: bool) -> list[Need] | None:
    """None if a transform drops the object."""
    child, name = draft.child, draft.child.body["metadata"]["name"]
    for function in catalog.tree.options[draft.node].transforms:
        if (transformed := function(child.body, own)) is None:
            return None
        result, own = catalog.evaluate(transformed[0]), transformed[1]
        if result.needs and not tolerant:
            return result.needs
        child.body = drafts.named(result.value, name)
        draft.secret |= {shape_of(child.body, path) for path in result.secret}
        draft.reads = draft.reads | result.reads
    draft.options = inherit(above, own)
    return []


def transform_hooks(catalog: Catalog, draft: Draft, above: Options, tolerant: bool) -> list[Need]:
    """A transform that, say, moves images to a mirror must reach a chart's hooks too."""
    kept = []
    for manifest in draft.child.body["hooks"]:
        hook = Draft(Child(manifest), draft.node, draft.placement, above, set(), set())
        if needs := transform(catalog, hook, above, Options(), tolerant):
            return needs
        kept += [hook.child.body] * (needs is not None)
    draft.child.body["hooks"] = kept
    return []
