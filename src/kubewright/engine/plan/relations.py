"""How a stack's objects use one another, as their manifests tell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from kubewright.contracts.steps import Resource, Step
from kubewright.engine.resolve import deferred
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.dependencies import Vertex, reach
from kubewright.graph import fieldpath
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CONFIG_MAP, REPLICATED, SECRET, SERVICE, pod_template
from kubewright.graph.values import Json, dig
from kubewright.graph.words import first_few

# The field of a Pod's spec that names another object: that object's kind, and the name's own field.
_USES = {
    "configMap": ("ConfigMap", "name"),
    "configMapRef": ("ConfigMap", "name"),
    "configMapKeyRef": ("ConfigMap", "name"),
    "secret": ("Secret", "secretName"),
    "secretRef": ("Secret", "name"),
    "secretKeyRef": ("Secret", "name"),
    "imagePullSecrets": ("Secret", "name"),
    "persistentVolumeClaim": ("PersistentVolumeClaim", "claimName"),
}
_SERVICES = ("webhooks[*].clientConfig.service", "spec.service")


def uses(resource: Resource) -> set[Key]:
    """The account, configuration and PVCs of a workload's Pods."""
    key, spec = resource.key, dig(pod_template(resource.key, resource.body), "spec")
    named = [("ServiceAccount", dig(spec, "serviceAccountName")), *_named_in(spec, "")]
    return {Key("", kind, key.namespace, name, key.cluster) for kind, name in named if isinstance(name, str)}


def _named_in(value: Json, field: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, list):
        for item in value:
            yield from _named_in(item, field)
    elif isinstance(value, dict):
        if field in _USES:
            kind, name = _USES[field]
            yield kind, value.get(name) or value.get("name")
        else:
            for name, item in value.items():
                yield from _named_in(item, name)


class _Declared(NamedTuple):
    vertex: Vertex
    key: Key
    body: Json


def backends(catalog: Catalog, webhooks: list[Resource]) -> Iterator[tuple[Key, Vertex]]:
    """For each webhook configuration or APIService: its Services and their workloads, or the nodes that yield them."""
    objects = [_Declared(key, key, resource.body) for key, resource in catalog.resources.items()]
    for node, drafts in catalog.drafts.items():
        objects += [_Declared(node, draft.key(True), draft.child.body) for draft in drafts]
    for node, key in deferred.expected(catalog, ""):
        if node in catalog.waiting:
            objects.append(_Declared(node, key, catalog.evaluate(catalog.tree.nodes[node].inputs).value))
    for webhook in webhooks:
        references = (found for path in _SERVICES for _, found in fieldpath.find(webhook.body, fieldpath.parse(path)))
        for namespace, name in {(str(dig(found, "namespace")), str(dig(found, "name"))) for found in references}:
            near = [other for other in objects if other.key.namespace in ("", namespace)]
            for service in (other for other in near if (other.key.group_kind, other.key.name) == (SERVICE, name)):
                yield webhook.key, service.vertex
                selector = dig(service.body, "spec", "selector")
                for workload in near if selector and isinstance(selector, dict) else ():
                    labels = dig(pod_template(workload.key, workload.body), "metadata", "labels")
                    if all(dig(labels, label) == value for label, value in selector.items()):
                        yield webhook.key, workload.vertex


def stale_reader_notes(new: list[Step[Any]], steps: Mapping[Key, Step[Any]]) -> dict[Key, str]:
    """For each edited ConfigMap or Secret among the new steps: which Pods go on with its old values."""
    edited = {
        step.key
        for step in new
        if step.key.group_kind in (CONFIG_MAP, SECRET)
        and any(field.path[0] in ("data", "binaryData") for field in step.own.diff)
    }
    readers: dict[Key, list[Key]] = defaultdict(list)
    for step in steps.values() if edited else ():
        rolls = step.action in ("create", "replace") or any("template" in field.path for field in step.own.diff)
        if step.resource and step.key.group == "apps" and not rolls:
            for key in uses(step.resource) & edited:
                readers[key].append(step.key)
    note = "running Pods may keep the old values (see restart_on)"
    return {key: f"{note}: {first_few(workloads)}" for key, workloads in readers.items()}


def workloads_of_services(catalog: Catalog, edges: dict[Vertex, list[Vertex]]) -> dict[Key, tuple[Key, ...]]:
    """For each Service, the workloads that it selects, that will have Pods, and that do not wait for it."""
    waiting = {name: node for node, name in deferred.known_names(catalog)}
    reachable = cache(lambda vertex: reach(edges, [vertex]))

    def waits_for(workload: Key, service: Key) -> bool:
        used = uses(catalog.resources[workload]) if edges else ()
        starts = [workload, *(waiting.get((*key.group_kind, key.name), key) for key in used)]
        return any(service in reachable(vertex) for start in starts for vertex in edges.get(start, ()))

    by_label: dict[tuple[str, str, str, str], list[tuple[Key, dict[str, str]]]] = defaultdict(list)
    selectors = {}
    for key, step in catalog.progress.steps.items():
        if step.resource is None or step.record.type != "object":
            continue
        if key.group_kind == SERVICE:
            selectors[key] = dig(step.resource.body, "spec", "selector")
        elif key.group_kind in REPLICATED and not step.record.skip_await:
            spec = dig(step.preview or (step.live if step.action == "unchanged" else step.resource.body), "spec")
            labels = dig(spec, "template", "metadata", "labels")
            if isinstance(labels, dict) and spec.get("replicas") != 0 and not spec.get("paused"):
                for name, value in labels.items():
                    by_label[key.cluster, key.namespace, name, str(value)].append((key, labels))

    def workloads_of(service: Key, selector: dict[str, Json]) -> tuple[Key, ...]:
        place = service.cluster, service.namespace
        fewest = min((by_label.get((*place, name, str(value)), []) for name, value in selector.items()), key=len)
        selected = (key for key, labels in fewest if all(labels.get(name) == selector[name] for name in selector))
        return tuple(key for key in selected if not waits_for(key, service))

    return {
        service: workloads_of(service, selector)
        for service, selector in selectors.items()
        if isinstance(selector, dict) and selector
    }
