"""How a stack's objects use one another, as their manifests tell."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from kubewright.engine import deferrals
from kubewright.engine.catalog import Catalog
from kubewright.engine.edges import Vertex, reach
from kubewright.graph import fieldpath
from kubewright.graph.identity import Key
from kubewright.graph.kinds import REPLICATED, SERVICE, pod_template
from kubewright.graph.values import Json, dig
from kubewright.providers.base import Resource, Step
from kubewright.providers.objects.describing import some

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
    """The account, configuration and claims of a workload's Pods."""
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


def backends(catalog: Catalog, hooks: list[Resource]) -> Iterator[tuple[Key, Vertex]]:
    """For each webhook configuration or APIService: its Services and their workloads, or the nodes that yield them."""
    objects: list[tuple[Vertex, Key, Json]] = [(key, key, one.body) for key, one in catalog.resources.items()]
    for node, drafts in catalog.drafts.items():
        objects += [(node, draft.key(True), draft.child.body) for draft in drafts]
    for node, key in deferrals.expected(catalog, ""):
        objects += [(node, key, catalog.evaluate(catalog.tree.nodes[node].inputs).value)] * (node in catalog.waiting)
    for hook in hooks:
        places = (fieldpath.find(hook.body, fieldpath.parse(path)) for path in _SERVICES)
        for namespace, name in {(str(dig(at, "namespace")), str(dig(at, "name"))) for one in places for _, at in one}:
            near = [one for one in objects if one[1].namespace in ("", namespace)]
            for service, _, body in (one for one in near if (one[1].group_kind, one[1].name) == (SERVICE, name)):
                yield hook.key, service
                selector = dig(body, "spec", "selector")
                for vertex, key, workload in near if selector and isinstance(selector, dict) else ():
                    labels = dig(pod_template(key, workload), "metadata", "labels")
                    if all(dig(labels, label) == value for label, value in selector.items()):
                        yield hook.key, vertex


def note_stale_readers(new: list[Step], steps: dict[Key, Step]) -> None:
    """Say which Pods go on with a ConfigMap's or Secret's old values."""
    edited = {
        step.key: step
        for step in new
        if step.key.group_kind in (("", "ConfigMap"), ("", "Secret"))
        and any(field.path.startswith(("data", "binaryData")) for field in step.change.diff)
    }
    readers: dict[Key, list[Key]] = defaultdict(list)
    for step in steps.values() if edited else ():
        rolls = step.action in ("create", "replace") or any("template" in field.path for field in step.change.diff)
        if step.resource and step.key.group == "apps" and not rolls:
            for key in uses(step.resource) & edited.keys():
                readers[key].append(step.key)
    for key, workloads in readers.items():
        edited[key].change.notes.append(f"running Pods may keep the old values (see restart_on): {some(workloads)}")


def mark_services_with_endpoints(catalog: Catalog, edges: dict[Vertex, list[Vertex]]) -> None:
    """A Service waits for an endpoint if it selects a workload that will have Pods and does not wait for it."""
    steps, deferred = catalog.steps, {name: node for node, name in deferrals.known_keys(catalog)}

    beyond = cache(lambda vertex: reach(edges, [vertex]))

    def waits(workload: Key, service: Key) -> bool:
        used = uses(catalog.resources[workload]) if edges else ()
        starts = [workload, *(deferred.get((*key.group_kind, key.name), key) for key in used)]
        return any(service in beyond(vertex) for start in starts for vertex in edges.get(start, ()))

    by_label: dict[tuple[str, str, str, str], list[tuple[Key, dict[str, str]]]] = defaultdict(list)
    services = []
    for key, step in steps.items():
        if step.resource is None or step.record.type != "object":
            continue
        if key.group_kind == SERVICE:
            services.append((step, dig(step.resource.body, "spec", "selector")))
        elif key.group_kind in REPLICATED and not step.record.skip_await:
            spec = dig(step.preview or (step.live if step.action == "unchanged" else step.resource.body), "spec")
            labels = dig(spec, "template", "metadata", "labels")
            if isinstance(labels, dict) and spec.get("replicas") != 0 and not spec.get("paused"):
                for name, value in labels.items():
                    by_label[key.cluster, key.namespace, name, str(value)].append((key, labels))
    for step, selector in services:
        if isinstance(selector, dict) and selector:
            place = step.key.cluster, step.key.namespace
            fewest = min((by_label.get((*place, name, str(value)), []) for name, value in selector.items()), key=len)
            selected = (key for key, labels in fewest if all(labels.get(n) == v for n, v in selector.items()))
            step.record.needs_endpoints = any(not waits(key, step.key) for key in selected)
