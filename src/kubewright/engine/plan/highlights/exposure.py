"""New ways in from outside the cluster, and new access from Pods to their node."""

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_network
from typing import TypeAlias

from kubewright.engine.plan.highlights.transition import Transition, containers, mapping, mappings, scalar, scalars
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SERVICE, VOLUME, is_built_in, pod_template
from kubewright.graph.plan import Highlight
from kubewright.graph.values import Json, Manifest

Openings: TypeAlias = Iterator[tuple[str, tuple[Json, ...]]]
"""Each is a phrase, and the pieces of what the phrase is about. A piece may be concealed."""

_GATEWAY_API = "gateway.networking.k8s.io"
_ANY_HOST = "any host"
_KEEPS_INTERNAL = (
    "networking.gke.io/load-balancer-type",
    "cloud.google.com/load-balancer-type",
    "service.beta.kubernetes.io/azure-load-balancer-internal",
    "service.beta.kubernetes.io/aws-load-balancer-internal",
    "service.beta.kubernetes.io/aws-load-balancer-scheme",
    "alb.ingress.kubernetes.io/scheme",
)
"""The annotations by which clouds keep a load balancer off the internet."""


def highlights(transition: Transition) -> Iterator[Highlight]:
    old = set(_openings(transition.key, transition.before))
    new: dict[str, list[str]] = defaultdict(list)
    for phrase, pieces in dict.fromkeys(_openings(transition.key, transition.after)):
        if (phrase, pieces) not in old:
            new[phrase].append("".join(map(str, pieces)))
    yield from (Highlight("exposure", phrase, tuple(items)) for phrase, items in new.items())
    if old:
        yield from _wider_audience(transition.before, transition.after)


def _openings(key: Key, manifest: Manifest) -> Openings:
    spec = mapping(manifest, "spec")
    if not manifest:
        return
    if key.group_kind == SERVICE:
        yield from _of_service(spec)
    elif key.group_kind == ("networking.k8s.io", "Ingress"):
        yield from _of_ingress(spec)
    elif key.group == _GATEWAY_API:
        yield from _of_gateway_api(key.kind, spec)
    elif key.group_kind == ("route.openshift.io", "Route"):
        yield "routes", (scalar(spec, "host") or "a generated host", scalar(spec, "path") or "")
    elif key.group_kind == VOLUME and (path := scalar(spec, "hostPath", "path")):
        yield "mounts the node's", (path,)
    elif template := pod_template(key, manifest):
        yield from _of_pod(mapping(template, "spec"))
    elif not is_built_in(key.group):  # Operators give a Pod's fields the same names in their own kinds.
        yield from _of_pod(mapping(spec, "template", "spec") or spec)


def _of_service(spec: Manifest) -> Openings:
    if (service_type := scalar(spec, "type")) not in (None, "", "ClusterIP", "ExternalName"):
        for port in mappings(spec, "ports"):
            yield f"opens a {service_type} on port", (scalar(port, "port"), "/", scalar(port, "protocol") or "TCP")
    for address in scalars(spec, "externalIPs"):
        yield "takes traffic for the external IP", (address,)


def _of_ingress(spec: Manifest) -> Openings:
    if spec.get("defaultBackend"):
        yield "routes", (_ANY_HOST,)
    for rule in mappings(spec, "rules"):
        for path in mappings(rule, "http", "paths"):
            host = scalar(rule, "host") or f"{_ANY_HOST} at "
            yield "routes", (host, scalar(path, "path") or "/")


def _of_gateway_api(kind: str, spec: Manifest) -> Openings:
    for listener in mappings(spec, "listeners"):
        host = scalar(listener, "hostname") or _ANY_HOST
        yield "listens for", (host, " on port ", scalar(listener, "port"))
    for parent in mappings(spec, "parentRefs") if kind.endswith("Route") else ():
        for host in scalars(spec, "hostnames") or [_ANY_HOST]:
            yield "routes", (host, " from ", scalar(parent, "name"))


def _of_pod(spec: Manifest) -> Openings:
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if spec.get(field):
            yield "uses", (field,)
    for volume in mappings(spec, "volumes"):
        if path := scalar(volume, "hostPath", "path"):
            yield "mounts the node's", (path,)
    for container in containers(spec):
        context = mapping(container, "securityContext")
        if context.get("privileged"):
            yield "runs the privileged container", (scalar(container, "name"),)
        for capability in scalars(context, "capabilities", "add"):
            yield "adds the capability", (capability,)
        for port in mappings(container, "ports"):
            # With hostNetwork, the server may or may not have filled `hostPort` in.
            number = scalar(port, "containerPort" if spec.get("hostNetwork") else "hostPort")
            if number:
                yield "opens the node's port", (number,)


def _wider_audience(before: Manifest, after: Manifest) -> Iterator[Highlight]:
    """What was exposed already may become so to more callers."""
    old, new = (scalars(side, "spec", "loadBalancerSourceRanges") for side in (before, after))
    wider = [str(cidr) for cidr in new if not any(_is_within(cidr, other) for other in old)] if new else ["any address"]
    if old and wider and scalar(after, "spec", "type") == "LoadBalancer":
        yield Highlight("exposure", "lets in", tuple(wider))
    for name in _KEEPS_INTERNAL:
        was, now = (scalar(side, "metadata", "annotations", name) for side in (before, after))
        if was != now and str(now).lower() not in ("internal", "true"):
            yield Highlight("exposure", f"may become public: {name} is now {now or 'unset'}")
    old_class, new_class = (scalar(side, "spec", "ingressClassName") for side in (before, after))
    if new_class and old_class != new_class:
        yield Highlight("exposure", f"moves to the IngressClass {new_class}")


def _is_within(inner: Json, outer: Json) -> bool:
    try:
        small, large = (ip_network(str(cidr).strip(), strict=False) for cidr in (inner, outer))
    except ValueError:
        return bool(inner == outer)
    return small.network_address in large and small.broadcast_address in large
