"""What planning one object needs to know of the others: autoscalers, CRDs, and what is yet to be written."""

import asyncio

from kubewright.graph.identity import Key, group_of
from kubewright.graph.kinds import AUTOSCALER, CRD, NAMESPACE, is_built_in
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CRDS
from kubewright.kube.discovery import Api
from kubewright.providers.base import Resource
from kubewright.providers.cluster import get_if_allowed
from kubewright.providers.context import Context
from kubewright.providers.objects import fields
from kubewright.providers.objects.leaving_helm import Leavers
from kubewright.providers.objects.observing import list_in
from kubewright.providers.objects.schemas import schema_of


def crd_key(api: Api, cluster: str) -> Key:
    return Key(*CRD, "", f"{api.plural}.{api.group}", cluster)


def holds(scope: Key, live: Manifest | None, key: Key) -> bool:
    """Whether deleting a Namespace or CRD takes this object along."""
    if key.cluster != scope.cluster:
        return False
    if scope.group_kind == NAMESPACE:
        return key.namespace == scope.name
    return key.group_kind == (dig(live, "spec", "group"), dig(live, "spec", "names", "kind"))


def _target(autoscaler: Manifest, cluster: str) -> Key:
    version, kind, name = (
        str(dig(autoscaler, "spec", "scaleTargetRef", field)) for field in ("apiVersion", "kind", "name")
    )
    return Key(group_of(version, kind) or "apps", kind, autoscaler["metadata"].get("namespace", ""), name, cluster)


class Surroundings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.autoscaled: set[Key] = set()
        """By the program's own autoscalers."""
        self.absent: set[Key] = set()
        self.unsettled: set[Key] = set()
        """Declared objects that may differ from the live ones, the absent among them."""
        self.leavers = Leavers(context)
        self._scaled_live: dict[tuple[str, str], asyncio.Future[set[Key] | None]] = {}
        self._crds: dict[Key, asyncio.Future[Manifest | None]] = {}

    def take_in(self, resources: list[Resource]) -> None:
        self.autoscaled.update(
            _target(one.body, one.key.cluster) for one in resources if one.key.group_kind == AUTOSCALER
        )

    def surviving(self, found: dict[Key, Manifest]) -> dict[Key, Manifest]:
        """Less what goes with a Namespace or CRD that is being deleted. That is made again, so it counts as absent."""
        going = {
            key: live
            for key, live in found.items()
            if key.group_kind in (NAMESPACE, CRD) and "deletionTimestamp" in live["metadata"]
        }
        self.absent.update(going)
        return {key: live for key, live in found.items() if not any(holds(*scope, key) for scope in going.items())}

    def changes_limit(self, kind: tuple[str, str], key: Key) -> bool:
        """Whether this run changes a limit of this kind that may bear on the object."""
        return any(
            (one.group_kind, one.cluster) == (kind, key.cluster)
            and (one.name if kind == NAMESPACE else one.namespace) in ("", key.namespace)
            for one in self.unsettled - self.absent
        )

    def settle(self, key: Key) -> None:
        self.absent.discard(key)
        self.unsettled.discard(key)

    async def has_autoscaler(self, key: Key, live: Manifest) -> bool:
        """Whether something outside the program scales the object."""
        managers = fields.managers_of(live, ("spec", "replicas"))
        if any("autoscaler" in manager or "keda" in manager for manager in managers):
            return True
        place = key.cluster, key.namespace
        if place not in self._scaled_live:
            self._scaled_live[place] = asyncio.ensure_future(self._scaled_in(*place))
        scaled = await self._scaled_live[place]
        return "kube-controller-manager" in managers if scaled is None else key in scaled

    async def _scaled_in(self, name: str, namespace: str) -> set[Key] | None:
        cluster = self._context.clusters[name]
        api = cluster.discovery.preferred(*AUTOSCALER)
        found = await list_in(cluster.client, api, [namespace]) if api else []
        return None if found is None else {_target(one, name) for one in found}

    async def schema(self, key: Key, api: Api) -> Manifest | None:
        """A custom resource's schema as it will be, if that can be read."""
        if is_built_in(key.group):
            return None
        crd = crd_key(api, key.cluster)
        if declared := self._context.desired.get(crd):
            return schema_of(declared.body, api.version)
        if crd not in self._crds:
            client = self._context.clusters[key.cluster].client
            self._crds[crd] = asyncio.ensure_future(get_if_allowed(client, CRDS, "", crd.name))
        return schema_of(await self._crds[crd], api.version)
