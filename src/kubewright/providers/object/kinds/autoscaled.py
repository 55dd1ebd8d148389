"""Workloads whose replicas belong to an autoscaler."""

import asyncio

from msgspec.structs import replace

from kubewright.cluster.reads import list_if_allowed
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key, group_of
from kubewright.graph.kinds import AUTOSCALER
from kubewright.graph.values import Manifest, dig
from kubewright.ssa import managers
from kubewright.ssa.normalize import REPLICAS


def ignoring_replicas(resource: Resource) -> Resource:
    if REPLICAS in resource.record.ignored:
        return resource
    return replace(resource, record=replace(resource.record, ignored=(*resource.record.ignored, REPLICAS)))


def _scale_target(autoscaler: Manifest, cluster: str) -> Key:
    reference = dig(autoscaler, "spec", "scaleTargetRef")
    version, kind, name = (str(dig(reference, field)) for field in ("apiVersion", "kind", "name"))
    return Key(group_of(version, kind) or "apps", kind, autoscaler["metadata"].get("namespace", ""), name, cluster)


class Autoscalers:
    """Lists each namespace's HorizontalPodAutoscalers at most once."""

    def __init__(self, view: PlanView) -> None:
        self._view = view
        self._declared = {
            _scale_target(resource.body, key.cluster)
            for key, resource in view.desired.items()
            if key.group_kind == AUTOSCALER and not key.part
        }
        self._live: dict[tuple[str, str], asyncio.Future[set[Key] | None]] = {}

    def is_declared_for(self, key: Key) -> bool:
        return key in self._declared

    async def scale(self, key: Key, live: Manifest | None) -> bool:
        """Whether an autoscaler in the cluster scales the object."""
        if live is None or dig(live, "spec", "replicas") is None:
            return False
        owners = managers.managers_of(live, ("spec", "replicas"))
        if any("autoscaler" in manager or "keda" in manager for manager in owners):
            return True
        place = key.cluster, key.namespace
        if place not in self._live:
            self._live[place] = asyncio.ensure_future(self._targets_beside(key))
        targets = await self._live[place]
        return "kube-controller-manager" in owners if targets is None else key in targets

    async def _targets_beside(self, key: Key) -> set[Key] | None:
        cluster = self._view.cluster(key)
        api = cluster.discovery.preferred(*AUTOSCALER)
        found = await list_if_allowed(cluster.client, api, [key.namespace]) if api else []
        return None if found is None else {_scale_target(autoscaler, key.cluster) for autoscaler in found}
