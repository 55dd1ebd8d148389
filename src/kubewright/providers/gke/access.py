"""Reading a cluster, and reaching its Kubernetes API."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Callable

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, dig
from kubewright.kube.config import Connection
from kubewright.manifest.serializer import to_yaml
from kubewright.providers.gke import api
from kubewright.providers.gke.credentials import access_token
from kubewright.providers.gke.inputs import normalized
from kubewright.providers.gke.names import parse_cluster
from kubewright.providers.gke.operations import OperationRunner
from kubewright.providers.gke.schema import API_CLUSTER

_CONTROL_PLANE_TIMEOUT = 90 * 60
_PLUGIN = {
    "apiVersion": "client.authentication.k8s.io/v1beta1",
    "command": "gke-gcloud-auth-plugin",
    "installHint": "Install it with `gcloud components install gke-gcloud-auth-plugin`.",
    "provideClusterInfo": True,
}


async def read_cluster(full_name: str) -> Manifest | None:
    """Return the cluster with kubewright's outputs, and without the credentials that an old one may carry."""
    reply = await api.get("get_cluster", full_name)
    return reply and with_outputs(normalized(reply, API_CLUSTER), full_name)


def with_outputs(cluster: Manifest, full_name: str) -> Manifest:
    _, project, _, location, *_ = full_name.split("/")
    auth = {
        name: value for name, value in cluster.get("masterAuth", {}).items() if name not in ("clientKey", "password")
    }
    live = cluster | {
        "project": project,
        "location": location,
        "fullName": full_name,
        "masterAuth": auth,
        "caCertificate": b64decode(auth.get("clusterCaCertificate", "")).decode(),
        "instanceGroupUrls": [url for pool in cluster["nodePools"] for url in pool["instanceGroupUrls"]],
    }
    return live | {"kubeconfig": _kubeconfig(connection_to(live))}


def connection_to(live: Manifest) -> Connection:
    """Prefer an open DNS endpoint: authorised networks do not limit it, and a public authority signs for it."""
    dns = dig(live, "controlPlaneEndpointsConfig", "dnsEndpointConfig") or {}
    host = (dns.get("allowExternalTraffic") and dns["endpoint"]) or live["endpoint"]
    return Connection(
        server=f"https://{host}",
        context=f"gke_{live['project']}_{live['location']}_{live['name']}",
        ca=None if host.endswith(".gke.goog") else live["caCertificate"].encode(),
        token_source=lambda fresh: asyncio.to_thread(access_token, fresh),
    )


async def connect(full_name: str, warn: Callable[[str], None]) -> Connection:
    if (key := parse_cluster(full_name)) and (live := await read_cluster(full_name)):
        runner = OperationRunner(_CONTROL_PLANE_TIMEOUT, lambda reason: warn(f"waiting, as {reason}"), lambda: None)
        await runner.await_control_plane(key, live)
        return connection_to(live)
    raise KubewrightError(
        f"GKE has no cluster {full_name}", remedy="`up` creates it again, and `destroy` forgets what was in it."
    )


def _kubeconfig(connection: Connection) -> str:
    name = connection.context
    authority = {"certificate-authority-data": b64encode(connection.ca).decode()} if connection.ca else {}
    return to_yaml(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": connection.server, **authority}}],
            "users": [{"name": name, "user": {"exec": _PLUGIN}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
    )
