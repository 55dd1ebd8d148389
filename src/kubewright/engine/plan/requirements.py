"""What a plan needs and nothing in the run can bring: kinds, namespaces, dependencies, and what --target left out."""

from collections.abc import Iterable
from typing import Any

from kubewright.contracts.steps import Step
from kubewright.contracts.view import PlanView
from kubewright.engine.resolve import deferred
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.dependencies import Vertex, reach
from kubewright.engine.resolve.drafts import unknown_kind
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, NAMESPACE, is_built_in
from kubewright.state import digests


def unmet(catalog: Catalog, steps: Iterable[Step[Any]], state_namespace: str) -> list[KubewrightError]:
    """Call this only when no component is deferred, because a deferred one may still bring what is missing."""
    coming = {name for _, name in deferred.known_names(catalog)}

    def is_coming(key: Key) -> bool:
        step = catalog.progress.steps.get(key)
        return (*key.group_kind, key.name) in coming or (step is not None and step.action != "unchanged")

    may_define_kinds = any(name[:2] == CRD for name in coming)
    drafts = (draft for drafts in catalog.drafts.values() for draft in drafts)
    errors = [
        unknown_kind(draft, draft.child.source)
        for draft in drafts
        if not (draft.needs or (may_define_kinds and not is_built_in(draft.group_kind[0])))
    ]
    missing: dict[Key, KubewrightError] = {}
    for step in steps:
        for need in step.requires:
            is_state_namespace = need.key.group_kind == NAMESPACE and need.key.name == state_namespace
            is_met = is_state_namespace or any(map(is_coming, (need.key, *need.comes_with)))
            if not (is_met or catalog.unsettled(step.options.depends_on)):
                missing.setdefault(need.key, need.error)
    errors += missing.values()
    for resource in catalog.resources.values():
        for key in resource.waits_for:
            if key not in catalog.resources and not is_coming(key):
                remedy = did_you_mean(str(key), map(str, catalog.resources))
                message = f"it depends on {key}, which is not in the stack"
                errors.append(KubewrightError(message, remedy=remedy, subject=resource.key, source=resource.source))
    return errors


def left_out(
    catalog: Catalog,
    view: PlanView,
    untargeted: set[Key],
    edges: dict[Vertex, list[Vertex]],
    deferred_nodes: set[int],
    steps: list[Step[Any]],
) -> list[KubewrightError]:
    """Return an error for each resource that the targets need and that --target leaves out."""
    starts: list[Vertex] = [*deferred_nodes, *(step.key for step in steps if step.action != "unchanged")]
    awaited = reach(edges, starts)
    why = {
        key: "a target waits for it, and it does not exist yet"
        for key in untargeted
        if key in awaited and key not in view.records and not catalog.registry.is_marker(view.desired[key].record.type)
    }
    # Pods that restart before the change would not restart after it.
    watched = {key for step in steps for node in step.options.restart_on for key in catalog.keys_under(node)}
    for key in untargeted & watched:
        if _has_changed(view, key):
            why[key] = "it has changed, and a target restarts on it"
    errors = [KubewrightError(why[key], subject=key, remedy="Add it to --target.") for key in sorted(why)]
    return errors + [error for step in steps if (error := _left_behind(catalog, view, untargeted, step))]


def _has_changed(view: PlanView, key: Key) -> bool:
    if (record := view.records.get(key)) is None or record.type != "object":
        return False
    vault = view.cluster(key).vault
    return not vault.is_new and not digests.is_declared_as(record, vault, view.desired[key].body, record)


def _left_behind(catalog: Catalog, view: PlanView, untargeted: set[Key], step: Step[Any]) -> KubewrightError | None:
    """Refuse to write a part of a component ahead of the changes that go with it."""
    if step.resource is None or not step.resource.goes_with or step.action == "unchanged":
        return None
    for key in catalog.keys[step.resource.node]:
        if key in untargeted and (key.kind, key.name) in step.resource.goes_with:
            is_marker = catalog.registry.is_marker(view.desired[key].record.type)
            if is_marker or key not in view.records or _has_changed(view, key):
                what = "the hooks that run before it" if is_marker else f"a change to {key}"
                name = catalog.tree.nodes[step.resource.node].name
                remedy = f"Give --target {name} instead" + ("." if is_marker else ", or target that too.")
                return KubewrightError(
                    f"it must be deployed with {what}, which --target leaves out", subject=step.key, remedy=remedy
                )
    return None
