"""What a StatefulSet leaves while it is being made again, should the program drop it before the next run ends that."""

from kubewright.graph.identity import Key
from kubewright.graph.kinds import STATEFUL_SET
from kubewright.graph.values import Json, dig
from kubewright.kube.apis import CONTROLLER_REVISIONS, PODS
from kubewright.providers.base import Step
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import gather_all


def entry(key: Key) -> str:
    """Its name in the vault."""
    return f"replacing StatefulSet {key.namespace}/{key.name}"


def saved(cluster: Cluster, key: Key) -> Json:
    """The old object, from just before its deletion until the new one is whole."""
    return cluster.vault.get(entry(key)) if key.group_kind == STATEFUL_SET else None


def plan_sweep(cluster: Cluster, step: Step) -> None:
    if step.live is None and saved(cluster, step.key):
        step.change.action, step.change.notes = "delete", ["an interrupted run left its Pods, which go now"]


async def sweep(cluster: Cluster, key: Key) -> None:
    if not (old := saved(cluster, key)):
        return
    labels = ",".join(map("=".join, (dig(old, "spec", "selector", "matchLabels") or {}).items()))
    for api in (PODS, CONTROLLER_REVISIONS):
        found = (
            one["metadata"] for one in (await cluster.client.list(api, key.namespace, labels=labels or None)).items
        )
        left = (one for one in found if one["name"].rpartition("-")[0] == key.name and not one.get("ownerReferences"))
        await gather_all(cluster.client.delete(api, key.namespace, one["name"], uid=one["uid"]) for one in left)
    cluster.vault.drop(entry(key))
