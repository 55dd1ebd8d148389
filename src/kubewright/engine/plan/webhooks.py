"""Which of a run's workloads a mutating webhook of the same stack would change, and so must wait for it."""

from collections import defaultdict
from typing import Any, NamedTuple

from kubewright.contracts.steps import Step
from kubewright.engine.plan.relations import backends, uses
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.dependencies import Vertex, reach, user_edges
from kubewright.graph.identity import Key
from kubewright.graph.kinds import ADMISSION, POD_TEMPLATES, namespace_key, pod_template
from kubewright.graph.values import Json, Manifest, dig

MUTATING = (ADMISSION, "MutatingWebhookConfiguration")
_NAME_LABEL = "kubernetes.io/metadata.name"


class WebhookGate(NamedTuple):
    """Passed once a configuration's webhooks work."""

    configuration: Key
    backends: tuple[Vertex, ...]
    may_need_others: bool
    """A new backend uses a Secret that the stack does not declare. One of the waiting workloads may have to make it."""


def webhook_gates(catalog: Catalog, steps: list[Step[Any]]) -> dict[Key, list[WebhookGate]]:
    """Return the gates of each workload among `steps`. What a webhook itself needs does not wait for it."""
    configurations = [resource for key, resource in catalog.resources.items() if key.group_kind == MUTATING]
    workloads = [step for step in steps if step.key.group_kind in POD_TEMPLATES]
    if not (configurations and workloads):
        return {}
    needs = _needs(catalog)
    gates: dict[Key, list[WebhookGate]] = defaultdict(list)
    for configuration in configurations:
        its_backends = tuple(dict.fromkeys(vertex for _, vertex in backends(catalog, [configuration])))
        may_need_others = any(_lacks_a_secret(catalog, vertex) for vertex in its_backends)
        gate = WebhookGate(configuration.key, its_backends, may_need_others)
        needed = reach(needs, [configuration.key, *its_backends])
        webhooks = configuration.body.get("webhooks") or ()
        for step in workloads:
            is_candidate = step.key.cluster == configuration.key.cluster and step.key not in needed
            if is_candidate and any(_would_match(webhook, step, catalog) for webhook in webhooks):
                gates[step.key].append(gate)
    return gates


def _needs(catalog: Catalog) -> dict[Vertex, list[Vertex]]:
    """From each vertex to all that must be written before it can be ready."""
    edges = user_edges(catalog)
    for key, step in catalog.progress.steps.items():
        if step.resource:
            namespace = namespace_key(key.namespace, key.cluster)
            edges.setdefault(key, []).extend([namespace, *uses(step.resource), *step.ready_after])
    return edges


def _lacks_a_secret(catalog: Catalog, backend: Vertex) -> bool:
    step = catalog.progress.steps.get(backend) if isinstance(backend, Key) else None
    if not (step and step.resource) or step.action == "unchanged":
        return False
    return any(key.kind == "Secret" and key not in catalog.resources for key in uses(step.resource))


def _would_match(webhook: Manifest, step: Step[Any], catalog: Catalog) -> bool:
    """What cannot be told from the stack, such as `matchConditions`, counts as a match."""
    assert step.resource
    key, body = step.key, step.resource.body
    if not _selects_namespace(webhook.get("namespaceSelector"), key, catalog):
        return False
    requests = [
        ("CREATE", "", "pods", pod_template(key, body)),
        ("CREATE" if step.action in ("create", "replace") else "UPDATE", key.group, f"{key.kind.lower()}s", body),
    ]
    return any(
        covers(rule, operation, group, resource)
        and selects(webhook.get("objectSelector"), dig(manifest, "metadata", "labels") or {})
        for rule in webhook.get("rules") or ()
        for operation, group, resource, manifest in requests
    )


def _selects_namespace(selector: Json, workload: Key, catalog: Catalog) -> bool:
    name_label = {_NAME_LABEL: workload.namespace}
    step = catalog.progress.steps.get(namespace_key(workload.namespace, workload.cluster))
    if step is None or step.resource is None:
        # Of a Namespace that the stack does not declare, only the name is known.
        return all(_meets(term, name_label) for term in _terms(selector) if term["key"] == _NAME_LABEL)
    live, declared = (dig(manifest, "metadata", "labels") or {} for manifest in (step.live, step.resource.body))
    return selects(selector, live | declared | name_label)


def covers(rule: Manifest, operation: str, group: str, resource: str) -> bool:
    resources = ["*" if listed == "*/*" else listed for listed in rule.get("resources") or ()]
    named = ((operation, rule.get("operations") or ()), (group, rule.get("apiGroups") or ()), (resource, resources))
    return rule.get("scope") != "Cluster" and all(wanted in listed or "*" in listed for wanted, listed in named)


def selects(selector: Json, labels: dict[str, str]) -> bool:
    return all(_meets(term, labels) for term in _terms(selector))


def _terms(selector: Json) -> list[Manifest]:
    exact = (dig(selector, "matchLabels") or {}).items()
    expressions = dig(selector, "matchExpressions") or ()
    return [*({"key": key, "operator": "In", "values": [value]} for key, value in exact), *expressions]


def _meets(term: Manifest, labels: dict[str, str]) -> bool:
    if term["operator"] in ("Exists", "DoesNotExist"):
        return (term["key"] in labels) == bool(term["operator"] == "Exists")
    return (labels.get(term["key"]) in (term.get("values") or ())) == bool(term["operator"] == "In")
