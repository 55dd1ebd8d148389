"""State in the cluster, in the stack's namespace."""

from kubewright.graph.values import Manifest
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.state.labels import OWNER, ROLE, owner_of
from kubewright.state.lease import LeaseSlot
from kubewright.state.lock import Lockable
from kubewright.state.secrets import SecretSlot
from kubewright.state.store import StackId, Stored


class ClusterStore(SecretSlot, Lockable):
    def __init__(self, client: Client, stack: StackId) -> None:
        super().__init__(client, stack, "state")
        self._lock_slot = LeaseSlot(client, stack)

    async def read(self) -> Stored | None:
        try:
            return await super().read()
        except ApiError as error:
            if error.status == 403:
                error.remedy = (
                    "The stack's state is a Secret, so even a plan needs `get` and `list` on Secrets in this "
                    "namespace, which the `view` role lacks. See docs/reference/permissions.md."
                )
            raise

    async def elsewhere(self) -> list[str]:
        """Other namespaces with a stack of this name, as far as the user may look."""
        try:
            stacks = await self._stacks("", f"{ROLE}=state,{OWNER}={self._stack.slug}")
        except ApiError as error:
            if error.status == 403:
                return []
            raise
        return sorted(stack.namespace for stack in stacks)

    async def neighbours(self) -> list[StackId]:
        """Other stacks with state or a vault in this namespace."""
        return sorted(await self._stacks(self._stack.namespace, f"{ROLE} in (state,vault)"), key=str)

    async def _stacks(self, namespace: str, labels: str) -> set[StackId]:
        listing = await self._client.list(SECRETS, namespace, labels=labels, metadata_only=True)
        return set(map(owner_of, listing.items)) - {self._stack}

    def _new_head(self, content: bytes) -> Manifest:
        """The head is the ApplySet's parent. Naming our tool there makes kubectl refuse to prune the set."""
        head = super()._new_head(content)
        head["metadata"]["labels"]["applyset.kubernetes.io/id"] = self._stack.applyset_id
        head["metadata"]["annotations"]["applyset.kubernetes.io/tooling"] = "kubewright/v1"
        return head
