"""What goes with a cluster: its PVCs, and the load balancers that would outlive it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, SERVICES
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.gke.access import connection_to
from kubewright.providers.gke.operations import OperationRunner

_LIST_TIMEOUT = 30.0
_LOAD_BALANCER_APIS = (
    Api("gateway.networking.k8s.io", "v1", "Gateway", "gateways", True, ()),
    Api("networking.k8s.io", "v1", "Ingress", "ingresses", True, ()),
    SERVICES,
)


@asynccontextmanager
async def _client(live: Manifest, before_write: Callable[[], None] | None = None) -> AsyncIterator[Client]:
    async with Client(connection_to(live), lambda _: None, before_write) as client:
        yield client


async def _list_all(client: Client, api: Api) -> list[Manifest]:
    try:
        async with asyncio.timeout(_LIST_TIMEOUT):
            return (await client.list(api, "")).items
    except TimeoutError:
        raise KubewrightError(f"{client.connection.server} does not answer") from None
    except ApiError as error:
        if error.status == 404:
            return []
        raise


async def pvcs(live: Manifest) -> list[str]:
    if not live["endpoint"]:
        return []
    try:
        async with _client(live) as client:
            return [str(key_of(claim)) for claim in await _list_all(client, CLAIMS)]
    except KubewrightError as error:
        return [f"any PVCs, which cannot be listed: {error.message}"]


async def _load_balancers(client: Client) -> list[tuple[Api, Manifest]]:
    found = [(api, item) for api in _LOAD_BALANCER_APIS for item in await _list_all(client, api)]
    return [(api, item) for api, item in found if api is not SERVICES or dig(item, "spec", "type") == "LoadBalancer"]


async def delete_load_balancers(io: ApplyIO, runner: OperationRunner, live: Manifest) -> None:
    """Delete them whoever owns them. Their controllers can clean up in Google Cloud only while the cluster runs."""
    if not live["endpoint"]:
        return
    async with _client(live, io.check_lock) as client:
        try:
            found = await _load_balancers(client)
        except KubewrightError as error:
            text = f"{live['fullName']} may leave load balancers behind, as they cannot be listed: {error.message}"
            io.warn(text)
            return
        for api, item in found:
            key = key_of(item)
            await client.delete(api, key.namespace, key.name, uid=item["metadata"]["uid"])
        uids = {item["metadata"]["uid"] for _, item in found}
        while uids and (left := [item for _, item in await _load_balancers(client) if item["metadata"]["uid"] in uids]):
            await runner.wait(
                f"waiting for load balancers to be deleted: {', '.join(str(key_of(item)) for item in left)}"
            )
