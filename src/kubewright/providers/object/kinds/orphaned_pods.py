"""The Pods that a StatefulSet leaves while it is recreated, should the run be killed and the program then drop it."""

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.steps import Operation
from kubewright.graph.identity import Key
from kubewright.graph.kinds import STATEFUL_SET
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CONTROLLER_REVISIONS, PODS
from kubewright.tools.tasks import gather_all


def vault_entry(key: Key) -> str:
    return f"replacing StatefulSet {key.namespace}/{key.name}"


def saved_stateful_set(cluster: Cluster, key: Key) -> Manifest | None:
    """The old object, which the vault holds from just before its deletion until the new one is complete."""
    saved: Manifest | None = cluster.vault.get(vault_entry(key)) if key.group_kind == STATEFUL_SET else None
    return saved


def with_sweep(cluster: Cluster, removal: Operation) -> Operation:
    if removal.live is None and saved_stateful_set(cluster, removal.key):
        return replace(
            removal, action="delete", notes=("an interrupted run left its Pods behind; they are deleted now",)
        )
    return removal


async def sweep(cluster: Cluster, key: Key) -> None:
    if not (old := saved_stateful_set(cluster, key)):
        return
    labels = ",".join(map("=".join, (dig(old, "spec", "selector", "matchLabels") or {}).items()))
    for api in (PODS, CONTROLLER_REVISIONS):
        listing = await cluster.client.list(api, key.namespace, labels=labels or None)
        await gather_all(
            cluster.client.delete(api, key.namespace, metadata["name"], uid=metadata["uid"])
            for metadata in (item["metadata"] for item in listing.items)
            if metadata["name"].rpartition("-")[0] == key.name and not metadata.get("ownerReferences")
        )
    cluster.vault.drop(vault_entry(key))
