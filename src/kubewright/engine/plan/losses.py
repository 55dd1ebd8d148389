"""What a plan's operations would lose. It follows from each one's live and intended object, whichever provider's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.cluster.reads import get_if_allowed, list_if_allowed
from kubewright.contracts.steps import Loss, Operation, Step
from kubewright.contracts.view import Session
from kubewright.graph.identity import Key, group_of, key_of
from kubewright.graph.kinds import CLAIM, CRD, NAMESPACE, POD, VOLUME, defined_kind, is_built_in
from kubewright.graph.platforms import is_from_platform
from kubewright.graph.statefulsets import deletes_pvcs, pvcs_scaled_away
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, CRDS, NAMESPACES, PODS, VOLUMES
from kubewright.kube.definitions import versions_of
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.readiness.status import is_terminating
from kubewright.state.labels import OWNER, is_bookkeeping
from kubewright.tools.tasks import gather_all

_TRANSIENT_KINDS = {"Event", "Endpoints", "Lease"}
"""Controllers keep these in any namespace, and would create them again."""


def evident_losses(operation: Operation) -> list[Loss]:
    """The losses that need no look at the cluster."""
    key, losses = operation.object_key, list(operation.losses)
    if operation.uid and operation.destroys and key.group_kind in (CLAIM, VOLUME):
        losses.append(key)
    if operation.writes and operation.live and operation.intended:
        losses += pvcs_scaled_away(key, operation.live, operation.intended)
    return losses


async def with_losses(session: Session, steps: Sequence[Step[Any]]) -> tuple[Step[Any], ...]:
    """The same steps, with the `losses` and `users` of their operations filled in."""
    destroying: dict[str, list[Operation]] = defaultdict(list)
    for step in steps:
        for operation in step.operations:
            if operation.destroys and operation.uid and not operation.orphans:
                destroying[operation.key.cluster].append(operation)
    surveys = [_CascadeSurvey(session, session.connections[name], steps, found) for name, found in destroying.items()]
    await gather_all(survey.run() for survey in surveys)
    surveyed = {uid: losses for survey in surveys for uid, losses in survey.losses.items()}
    users = {uid: names for survey in surveys for uid, names in survey.users.items()}

    def completed(operation: Operation) -> Operation:
        uid = operation.uid if operation.destroys else None
        losses = tuple(dict.fromkeys([*evident_losses(operation), *surveyed.get(uid, ())]))
        return replace(operation, losses=losses, users=users.get(uid, ())) if losses else operation

    return tuple(
        step if step.action == "unchanged" else replace(step, operations=tuple(map(completed, step.operations)))
        for step in steps
    )


def _unseen(api: Api) -> Loss:
    return f"any {api.kind}s that it owns, which you may not list"


def _owner_uids(item: Manifest) -> set[str]:
    return {owner["uid"] for owner in item["metadata"].get("ownerReferences", ())}


class _CascadeSurvey:
    """Looks at what one cluster would lose along with the objects that these operations destroy."""

    def __init__(
        self, session: Session, cluster: Cluster, steps: Sequence[Step[Any]], operations: list[Operation]
    ) -> None:
        self._session, self._cluster = session, cluster
        self._by_uid = {operation.uid: operation for operation in operations}
        self._deleted = {
            operation.key for step in steps for operation in step.operations if operation.action == "delete"
        }
        self._with_bookkeeping = [
            step for step in steps if step.action == "delete" and step.key.cluster == cluster.name and not step.own.uid
        ]
        self.losses: dict[str | None, list[Loss]] = defaultdict(list)
        """By the UID of the destroyed object."""
        self.users: dict[str | None, tuple[str, ...]] = {}
        self._owners: dict[str, Manifest | None] = {}
        """Those that have been read, by UID."""

    async def run(self) -> None:
        operations = self._by_uid.values()
        scopes = (operation for operation in operations if operation.key.group_kind in (NAMESPACE, CRD))
        replaced = (operation for operation in operations if operation.action == "replace")
        owned = self._find_owned_pvcs(), *map(self._find_owned_cluster_objects, (NAMESPACES, CRDS, VOLUMES))
        await gather_all([*owned, *map(self._find_contents, scopes), *map(self._find_users, replaced)])

    async def _find_users(self, operation: Operation) -> None:
        key, live = operation.key, operation.live
        if key.group_kind == VOLUME and dig(live, "status", "phase") == "Bound":
            self.users[operation.uid] = (f"PersistentVolumeClaim {dig(live, 'spec', 'claimRef', 'name')}",)
        elif key.group_kind == CLAIM:
            pods = await list_if_allowed(self._cluster.client, PODS, [key.namespace]) or ()
            self.users[operation.uid] = tuple(
                f"Pod {pod['metadata']['name']}" for pod in pods if _mounts(pod, key.name)
            )

    async def _find_owned_pvcs(self) -> None:
        """The garbage collector deletes these along with their owners."""
        owners = [found for found in self._by_uid.values() if found.key.namespace or not is_built_in(found.key.group)]
        namespaces = {owner.key.namespace for owner in owners}
        namespaces = {""} if "" in namespaces else namespaces
        pvcs = await list_if_allowed(self._cluster.client, CLAIMS, namespaces, metadata_only=True)
        if pvcs is None:
            for owner in owners:
                if deletes_pvcs(owner.live):
                    self.losses[owner.uid].append("its PVCs, which you may not list")
                elif not is_built_in(owner.key.group):
                    self.losses[owner.uid].append(_unseen(CLAIMS))
            return
        for pvc in pvcs:
            for uid in await self._destroyed_owners(pvc):
                self.losses[uid].append(key_of(pvc, self._cluster.name))

    async def _find_owned_cluster_objects(self, api: Api) -> None:
        """A cluster-scoped custom resource, such as a tenant, takes along the Namespaces, CRDs and volumes it owns."""
        tenants = [
            uid for uid, found in self._by_uid.items() if not (found.key.namespace or is_built_in(found.key.group))
        ]
        client = self._cluster.client
        items = await list_if_allowed(client, api, [""], metadata_only=True) if tenants else []
        for uid in tenants if items is None else ():
            self.losses[uid].append(_unseen(api))
        for item in items or ():
            key = key_of(item, self._cluster.name)
            if item["metadata"]["uid"] in self._by_uid or not (owners := await self._destroyed_owners(item)):
                continue
            losses: list[Loss] = [key]
            if api is not VOLUMES and (live := await get_if_allowed(client, api, "", key.name)):
                losses = await self._contents_of(key, live)
            for uid in owners:
                self.losses[uid] += losses

    async def _destroyed_owners(self, item: Manifest) -> set[str | None]:
        """The UIDs of its direct and indirect owners that the run destroys. A Pod's own PVCs are only scratch space."""
        found, frontier = set[str | None](), list(item["metadata"].get("ownerReferences", ()))
        while frontier:
            uid, kind, name, api_version = map(frontier.pop().get, ("uid", "kind", "name", "apiVersion"))
            api = self._cluster.discovery.preferred(group_of(api_version, kind), kind)
            if api and (api.group, kind) != POD and not (uid in found or uid in self._by_uid):
                namespace = item["metadata"].get("namespace") if api.namespaced else ""
                # The garbage collector ignores a namespaced owner of a cluster-scoped object.
                if uid not in self._owners and namespace is not None:
                    self._owners[uid] = await get_if_allowed(self._cluster.client, api, namespace, name)
                frontier += dig(self._owners.get(uid), "metadata", "ownerReferences") or ()
            found.add(uid)
        return found & self._by_uid.keys()

    async def _find_contents(self, scope: Operation) -> None:
        losses = await self._contents_of(scope.key, scope.live)
        self.losses[scope.uid] += losses

    async def _contents_of(self, scope: Key, live: Manifest | None) -> list[Loss]:
        """What would be lost with a Namespace or CRD."""
        discovery, losses = self._cluster.discovery, list[Loss]()
        if scope.group_kind == NAMESPACE:
            kinds = {(api.group, api.kind) for api in discovery.apis if api.namespaced and "delete" in api.verbs}
            kinds = {(group, kind) for group, kind in kinds if not (kind in _TRANSIENT_KINDS and is_built_in(group))}
            unavailable = (name for name in discovery.broken if "metrics." not in name)  # Those store nothing.
            losses += [f"any objects of the API {name}, which is unavailable" for name in unavailable]
        else:
            kinds = {defined_kind(live)}
            if not discovery.preferred(*defined_kind(live)):
                losses.append("its objects, which cannot be listed as no version is served")
        # The version that a CRD stores can be listed without its conversion webhook.
        stored = [version.get("name") for version in versions_of(live or {}) if version.get("storage")]
        served = filter(None, (discovery.versions(*kind) for kind in sorted(kinds)))
        choices = (sorted(apis, key=lambda api: api.version not in stored) for apis in served)
        for found in await gather_all(self._others_objects(scope, *apis) for apis in choices):
            losses += found
        return losses

    async def _others_objects(self, scope: Key, api: Api, *other_versions: Api) -> list[Loss]:
        """The objects of one kind in a Namespace or CRD that neither this run deletes nor a controller made."""
        client, namespace = self._cluster.client, scope.name if scope.group_kind == NAMESPACE else ""
        try:
            items = (await client.list(api, namespace, metadata_only=True)).items
        except ApiError as error:
            if error.status == 404 and not (await client.discover(True)).versions(api.group, api.kind):
                return []  # Its CRD has just gone, and so have its objects.
            if other_versions and error.status != 403:
                return await self._others_objects(scope, *other_versions)
            return [f"any {api.kind}, which cannot be listed ({error.reason or error.status})"]
        # In a Namespace, only an object's owner counts as lost. A CRD's object counts too, unless its owner is deleted.
        going = self._by_uid.keys() | {item["metadata"]["uid"] for item in items}
        deleted_uids = {uid for uid, operation in self._by_uid.items() if operation.action == "delete"}
        groups = {served.group for served in self._cluster.discovery.apis}
        losses: list[Loss] = []
        for item in items:
            key = key_of(item, self._cluster.name)
            is_owned = _owner_uids(item) if namespace else _owner_uids(item) & going
            is_automatic = namespace and is_from_platform(key.kind, item["metadata"], groups)
            is_no_loss = is_owned or is_automatic or self._is_bookkeeping(item)
            # OpenShift serves each Role and RoleBinding in a second API group too, with the same UID.
            is_deleted = key in self._deleted or item["metadata"]["uid"] in deleted_uids
            if not is_deleted and (key.group_kind == CLAIM or not is_no_loss):
                losses.append(key)
        return losses

    def _is_bookkeeping(self, item: Manifest) -> bool:
        """The stack's own state, or what a provider keeps about a resource that is deleted."""
        stack, metadata, registry = self._session.journal.stack, item["metadata"], self._session.registry
        if is_bookkeeping(item):
            return (metadata["namespace"], metadata["labels"][OWNER]) == (stack.namespace, stack.slug)
        return any(registry.provider(step.record).is_bookkeeping(step, item) for step in self._with_bookkeeping)


def _mounts(pod: Manifest, pvc: str) -> bool:
    names = [dig(volume, "persistentVolumeClaim", "claimName") for volume in pod["spec"].get("volumes", ())]
    return pvc in names and bool(pod["spec"].get("nodeName")) and not is_terminating(pod)
