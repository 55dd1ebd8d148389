"""The node's process, which runs in its sandbox's folder."""

import asyncio
import logging
import time
from pathlib import Path

from kubewright.graph.values import Manifest
from kubewright.kube.config import load_connection
from kubewright.sandbox.node import volumes
from kubewright.sandbox.node.client import (
    NAMESPACES,
    NODES,
    PODS,
    PVCS,
    PVS,
    SERVICES,
    STORAGE_CLASSES,
    NodeClient,
)
from kubewright.sandbox.node.containers import timestamp
from kubewright.sandbox.node.controller import Controller
from kubewright.sandbox.node.logs import serve_logs
from kubewright.sandbox.node.pods import reconcile_pod
from kubewright.sandbox.settings import LOOPBACK, NODE_NAME, SandboxSettings

CAPACITY = {"cpu": "10k", "memory": "100Ti", "ephemeral-storage": "100Ti", "pods": "50k"}
LABELS = {
    "kubernetes.io/hostname": NODE_NAME,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": "amd64",
    "beta.kubernetes.io/os": "linux",
    "beta.kubernetes.io/arch": "amd64",
    "topology.kubernetes.io/region": "sandbox",
    "topology.kubernetes.io/zone": "sandbox-a",
}


async def register(client: NodeClient, kubelet_port: int) -> None:
    await client.put(STORAGE_CLASSES, volumes.DEFAULT_CLASS)
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": timestamp(time.time())}
    version = (await client.version())["gitVersion"]
    status = {
        "capacity": CAPACITY,
        "allocatable": CAPACITY,
        "conditions": [ready | {"message": "simulated: containers do not run"}],
        "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        "nodeInfo": {"kubeletVersion": version, "operatingSystem": "linux", "architecture": "amd64"},
    }
    # Creating a Node sets its status. An existing Node's status changes only through the subresource.
    node = await client.put(NODES, {"metadata": {"name": NODE_NAME, "labels": LABELS}, "status": status})
    if node["status"]["daemonEndpoints"] != status["daemonEndpoints"]:
        await client.set_status(NODES, node, status)


async def assign_load_balancer_ip(client: NodeClient, service: Manifest) -> None:
    """Assign an address from 198.19/16, which is set aside for testing, unless the Service asks for another class."""
    spec = service["spec"]
    if spec["type"] == "LoadBalancer" and "loadBalancerClass" not in spec:
        address = spec.get("loadBalancerIP") or spec["clusterIP"].replace("127.96.", "198.19.")
        await client.set_status(SERVICES, service, {"loadBalancer": {"ingress": [{"ip": address}]}})


async def release_namespace(client: NodeClient, namespace: Manifest) -> None:
    """An APIService whose Pod is simulated never answers, and would leave every emptied Namespace Terminating."""
    obstacles = [entry["type"] for entry in namespace["status"].get("conditions", []) if entry["status"] == "True"]
    if obstacles == ["NamespaceDeletionDiscoveryFailure"] and "kubernetes" in namespace["spec"].get("finalizers", []):
        await client.finalize(namespace)


async def main() -> None:
    settings = SandboxSettings.load(Path())
    assert settings
    async with NodeClient(load_connection(Path("kubeconfig"), None), warn=logging.warning) as client:
        pods = Controller(client, PODS, reconcile_pod, fields=f"spec.nodeName={NODE_NAME}")
        serve_logs(settings.ports.kubelet, pods.objects)
        await register(client, settings.ports.kubelet)
        await asyncio.gather(
            pods.run(),
            Controller(client, PVCS, volumes.reconcile_pvc).run(),
            Controller(client, PVS, volumes.reclaim_volume).run(),
            # Kubernetes 1.29 cannot select Services by type.
            Controller(client, SERVICES, assign_load_balancer_ip).run(),
            Controller(client, NAMESPACES, release_namespace, fields="status.phase=Terminating").run(),
        )


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    asyncio.run(main())
