"""Telling which cluster a client reaches, also where its user may not read kube-system."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import islice
from urllib.parse import urlsplit

from kubewright.cluster.reads import get_if_allowed
from kubewright.graph.values import dig
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.client import Client
from kubewright.kube.discovery import Discovery
from kubewright.state.document import ClusterRecord, Record
from kubewright.tools.tasks import gather_all

_SAMPLE_SIZE = 20


async def identify(client: Client, stack_namespace: str) -> ClusterRecord:
    async def uid_of(namespace: str) -> str | None:
        uid: str | None = dig(await get_if_allowed(client, NAMESPACES, "", namespace), "metadata", "uid")
        return uid

    ca, uid = client.connection.ca, await uid_of("kube-system")
    return ClusterRecord(
        uid=uid,
        namespace_uid=None if uid else await uid_of(stack_namespace),
        ca=sha256(b"".join(ca.split())).hexdigest() if ca else None,
        server=_server_digest(client.connection.server),
    )


def _server_digest(server: str) -> str:
    """A URL's user, password and query are left out, so that nobody can test guesses at them."""
    url = urlsplit(server)
    address = url.netloc.rpartition("@")[2].lower().removesuffix(":443")
    return sha256(f"{address}{url.path.rstrip('/')}".encode()).hexdigest()


async def holds_any(client: Client, discovery: Discovery, records: Iterable[Record]) -> bool | None:
    """Whether the cluster has one of these objects, with its recorded UID. None if there is none to look for."""
    served = (
        (api, record)
        for record in records
        if record.uid and (api := discovery.preferred(record.key.group, record.key.kind))
    )
    if not (sample := list(islice(served, _SAMPLE_SIZE))):
        return None
    found = await gather_all(
        get_if_allowed(client, api, record.key.namespace, record.key.name) for api, record in sample
    )
    return any(dig(live, "metadata", "uid") == record.uid for live, (_, record) in zip(found, sample, strict=True))
