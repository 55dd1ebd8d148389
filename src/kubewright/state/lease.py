"""A lock's record as a Lease, which `kubectl get leases` shows with its holder."""

from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import LEASES
from kubewright.kube.client import Client
from kubewright.state.holder import Holder
from kubewright.state.labels import MANAGER, new_object, swapping
from kubewright.state.lock import EXPIRY
from kubewright.state.store import StackId, Stored

_RECORD = "kubewright.dev/holder"


class LeaseSlot:
    def __init__(self, client: Client, stack: StackId) -> None:
        self._client, self._stack = client.urgent(), stack
        self._name = f"kubewright-lock.{stack.slug}"
        self.location = f"Lease {stack.namespace}/{self._name}"

    async def read(self) -> Stored | None:
        if lease := await self._client.get(LEASES, self._stack.namespace, self._name):
            return Stored((dig(lease, "metadata", "annotations", _RECORD) or "").encode(), _version(lease))
        return None

    async def write(self, data: bytes, expected: str | None) -> str:
        holder = Holder.decode(data)
        lease = new_object(LEASES, self._name, "lock", self._stack)
        lease["metadata"]["annotations"][_RECORD] = data.decode()
        lease["spec"] = {
            "holderIdentity": str(holder),
            "leaseDurationSeconds": int(EXPIRY),
            "acquireTime": holder.since,
            "renewTime": holder.renewed,
        }
        with swapping(self._name, self.location):
            if expected is None:
                return _version(await self._client.create(LEASES, lease, manager=MANAGER))
            # Without the UID, an update would bring back a Lease that was deleted.
            lease["metadata"]["uid"], lease["metadata"]["resourceVersion"] = expected.split()
            return _version(await self._client.update(LEASES, lease, manager=MANAGER))

    async def remove(self, expected: str | None) -> None:
        if expected is not None:
            uid, version = expected.split()
            with swapping(self._name, self.location):
                await self._client.delete(LEASES, self._stack.namespace, self._name, uid=uid, resource_version=version)


def _version(lease: Manifest) -> str:
    return f"{lease['metadata']['uid']} {lease['metadata']['resourceVersion']}"
