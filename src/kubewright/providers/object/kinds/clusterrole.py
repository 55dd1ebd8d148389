"""Aggregated ClusterRoles. Their controller applies the rules, which creates a role again that was just deleted."""

import asyncio
from collections.abc import Mapping

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.graph.identity import Key
from kubewright.graph.kinds import RBAC
from kubewright.graph.values import Manifest, dig
from kubewright.ssa import managers
from kubewright.state.document import Record

CONTROLLER = "clusterrole-aggregation-controller"
_CLUSTER_ROLE = (RBAC, "ClusterRole")
_WRITE_BACK_SECONDS = 0.5
"""For a write of the controller that was under way during the delete."""


def was_written_back(key: Key, live: Manifest) -> bool:
    """Whether the object is only what the controller left of a deleted role, and so is nobody's."""
    writers = {entry.get("manager") for entry in managers.entries(live)}
    return key.group_kind == _CLUSTER_ROLE and writers == {CONTROLLER} and "aggregationRule" not in live


def with_delete_order(records: list[Record], found: Mapping[Key, Manifest]) -> list[Record]:
    """An aggregated role goes before its parts, so that their deletion gives the controller nothing to write."""
    roles = {key: live for key, live in found.items() if key.group_kind == _CLUSTER_ROLE}

    def ordered(record: Record) -> Record:
        selectors = dig(roles.get(record.key), "aggregationRule", "clusterRoleSelectors")
        if not selectors:
            return record
        parts = [key for key, live in roles.items() if key != record.key and _may_select(selectors, live)]
        return replace(record, after=(*record.after, *parts))

    return list(map(ordered, records))


def _may_select(selectors: list[Manifest], role: Manifest) -> bool:
    labels = role["metadata"].get("labels", {})
    return any(selector.get("matchLabels", {}).items() <= labels.items() for selector in selectors)


async def sweep(cluster: Cluster, key: Key, deleted: Manifest) -> None:
    """Delete an aggregated role once more if the controller has written it back."""
    if key.group_kind != _CLUSTER_ROLE or "aggregationRule" not in deleted:
        return
    await asyncio.sleep(_WRITE_BACK_SECONDS)
    api = cluster.served(key, deleted["apiVersion"])
    live = await cluster.client.get(api, "", key.name) if api else None
    if api and live and was_written_back(key, live):
        await cluster.client.delete(api, "", key.name, uid=live["metadata"]["uid"])
