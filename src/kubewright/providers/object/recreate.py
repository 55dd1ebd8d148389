"""Making sure that an object can be created again, before the old one is deleted."""

from copy import deepcopy
from itertools import chain

from kubewright.cluster.dry_runs import dry_run_create
from kubewright.cluster.reads import list_if_allowed
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import SERVICE
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import SERVICES
from kubewright.providers.object.target import Target


async def check_recreate(view: PlanView, target: Target, manifest: Manifest, live: Manifest) -> None:
    if target.key.group_kind == SERVICE:
        await _require_free_addresses(view, target.key, addresses(manifest) - addresses(live))
        manifest = without_node_ports(manifest, node_ports(live))
    await dry_run_create(view.cluster(target.key).client, target.api, manifest, target.manager)


def addresses(service: Manifest) -> set[str]:
    listed = dig(service, "spec", "clusterIPs")
    given = [dig(service, "spec", "clusterIP"), *(listed if isinstance(listed, list) else ())]
    return {address for address in given if isinstance(address, str)} - {"", "None"}


def _node_port_fields(service: Manifest) -> list[tuple[Manifest, str]]:
    ports = dig(service, "spec", "ports")
    places = [(port, "nodePort") for port in (ports if isinstance(ports, list) else ())]
    places.append((service.get("spec"), "healthCheckNodePort"))
    return [(parent, field) for parent, field in places if isinstance(dig(parent, field), int) and parent[field]]


def node_ports(service: Manifest) -> set[int]:
    return {parent[field] for parent, field in _node_port_fields(service)}


def without_node_ports(service: Manifest, ports: set[int]) -> Manifest:
    """The server stops at the first port that is taken, so one that comes free would hide every other fault."""
    service = deepcopy(service)
    for parent, field in _node_port_fields(service):
        if parent[field] in ports:
            del parent[field]
    return service


async def _require_free_addresses(view: PlanView, key: Key, wanted: set[str]) -> None:
    """A dry-run does not check that a cluster IP is free."""
    if not wanted:
        return
    services = await list_if_allowed(view.cluster(key).client, SERVICES, [""])
    if services is None:
        raise KubewrightError(
            f"it would be deleted to get the address {min(wanted)}, and you may not list Services to see if it is free",
            remedy="Give the new Service another name, so that it is created before the old one is deleted.",
        )
    live = ((key_of(service, key.cluster), service) for service in services)
    declared = ((other, resource.body) for other, resource in view.desired.items() if other.group_kind == SERVICE)
    for other, service in chain(live, declared):
        if other != key and other.cluster == key.cluster and (taken := wanted & addresses(service)):
            remedy = "Choose a free address, or leave `clusterIP` out."
            raise KubewrightError(f"spec.clusterIP: {min(taken)} belongs to {other}", remedy=remedy)
