"""What goes with a cluster: the stack's records of it, its claims, and the load balancers that would outlive it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.graph.identity import Key, key_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, SERVICES
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.context import Context
from kubewright.providers.gke.access import connection_to
from kubewright.providers.gke.names import GROUP, cluster_of, full_name
from kubewright.providers.gke.operations import Operator
from kubewright.state.document import Record

_PATIENCE = 30.0
_BALANCERS = (
    Api("gateway.networking.k8s.io", "v1", "Gateway", "gateways", True, ()),
    Api("networking.k8s.io", "v1", "Ingress", "ingresses", True, ()),
    SERVICES,
)


def _names_in_state(context: Context, cluster: Key) -> list[str]:
    recorded = context.journal.state.clusters
    return [name for name, record in recorded.items() if record.locator.get("gke") == full_name(cluster)]


def residents(context: Context, cluster: Key) -> list[Record]:
    """The cluster's pools, and the stack's objects in it."""
    names = _names_in_state(context, cluster)

    def lives_there(key: Key) -> bool:
        return key != cluster and cluster_of(key) == cluster if key.group == GROUP else key.cluster in names

    return [record for key, record in context.journal.records.items() if lives_there(key)]


def forget(context: Context, cluster: Key) -> None:
    """For when GKE has said that the cluster is gone. The pools that this run will make anew keep their record."""
    for record in residents(context, cluster):
        if record.key.group == GROUP and record.key not in context.desired:
            del context.journal.records[record.key]
    for name in _names_in_state(context, cluster):
        context.clusters.forget(name)


@asynccontextmanager
async def _client(context: Context, live: Manifest) -> AsyncIterator[Client]:
    async with Client(connection_to(live), lambda _: None, context.clusters.before_write) as client:
        yield client


async def _listed(client: Client, api: Api) -> list[Manifest]:
    try:
        async with asyncio.timeout(_PATIENCE):
            return (await client.list(api, "")).items
    except TimeoutError:
        raise KubewrightError(f"{client.connection.server} does not answer") from None
    except ApiError as error:
        if error.status == 404:
            return []
        raise


async def claims(context: Context, live: Manifest) -> list[str]:
    if not live["endpoint"]:
        return []
    try:
        async with _client(context, live) as client:
            return [str(key_of(claim)) for claim in await _listed(client, CLAIMS)]
    except KubewrightError as error:
        return [f"any claims, which cannot be listed: {error.message}"]


async def _balancers(client: Client) -> list[tuple[Api, Manifest]]:
    found = [(api, item) for api in _BALANCERS for item in await _listed(client, api)]
    return [(api, item) for api, item in found if api is not SERVICES or dig(item, "spec", "type") == "LoadBalancer"]


async def delete_balancers(context: Context, operator: Operator, live: Manifest) -> None:
    """Whoever made them: only while the cluster runs can their controllers remove what they made in Google Cloud."""
    if not live["endpoint"]:
        return
    async with _client(context, live) as client:
        try:
            found = await _balancers(client)
        except KubewrightError as error:
            text = f"{live['fullName']} may leave load balancers behind, as they cannot be listed: {error.message}"
            context.emit(Notice(text, warning=True))
            return
        for api, item in found:
            key = key_of(item)
            await client.delete(api, key.namespace, key.name, uid=item["metadata"]["uid"])
        uids = {item["metadata"]["uid"] for _, item in found}
        while uids and (left := [item for _, item in await _balancers(client) if item["metadata"]["uid"] in uids]):
            await operator.wait(f"waiting for load balancers to go: {', '.join(str(key_of(item)) for item in left)}")
