"""An API client with the extra calls that a kubelet makes."""

from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api

MANAGER = "sandbox-node"

PODS = Api("", "v1", "Pod", "pods", True, ())
EVENTS = Api("", "v1", "Event", "events", True, ())
SERVICES = Api("", "v1", "Service", "services", True, ())
PVCS = Api("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True, ())
PVS = Api("", "v1", "PersistentVolume", "persistentvolumes", False, ())
NODES = Api("", "v1", "Node", "nodes", False, ())
NAMESPACES = Api("", "v1", "Namespace", "namespaces", False, ())
STORAGE_CLASSES = Api("storage.k8s.io", "v1", "StorageClass", "storageclasses", False, ())

NamespacedName = tuple[str, str]


def key_of(live: Manifest) -> NamespacedName:
    return live["metadata"].get("namespace", ""), live["metadata"]["name"]


class NodeClient(Client):
    async def put(self, api: Api, manifest: Manifest) -> Manifest:
        typed = {"apiVersion": api.api_version, "kind": api.kind, **manifest}
        return await self.apply(api, typed, manager=MANAGER, force=True)

    async def set_status(self, api: Api, live: Manifest, status: Manifest) -> None:
        """Fails with 409 if the object has changed since `live`."""
        if any(live.get("status", {}).get(field) != value for field, value in status.items()):
            patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "status": status}
            path = f"{api.path(*key_of(live))}/status"
            await self._write("PATCH", path, {"fieldManager": MANAGER}, patch, False, "application/merge-patch+json")

    async def remove_pod(self, pod: Manifest) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._write("DELETE", PODS.path(*key_of(pod)), {}, options, False)

    async def finalize(self, namespace: Manifest) -> None:
        others = [name for name in namespace["spec"]["finalizers"] if name != "kubernetes"]
        path = f"{NAMESPACES.path(*key_of(namespace))}/finalize"
        await self._write("PUT", path, {}, namespace | {"spec": {"finalizers": others}}, False)
