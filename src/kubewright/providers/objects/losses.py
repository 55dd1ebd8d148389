"""What would be lost with the objects that a plan deletes or replaces."""

from collections import defaultdict

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, group_of, key_of
from kubewright.graph.kinds import AUTOMATIC, CLAIM, CRD, NAMESPACE, POD, VOLUME, is_built_in
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, PODS
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.cluster import Cluster, get_if_allowed
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects.describing import some
from kubewright.providers.objects.observing import list_in
from kubewright.state.labels import OWNER, is_bookkeeping

# What controllers keep in any namespace, and would make again.
_TRANSIENT_KINDS = {"Event", "Endpoints", "Lease"}


async def find_losses(context: Context, steps: list[Step]) -> None:
    """Fill in the `data_loss` of each of these steps that deletes an object."""
    changes = (change for step in steps for change in (step.change, *step.extra))
    going = {change.key for change in changes if change.action == "delete"}
    by_cluster: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.record.type == "object" and step.action in ("delete", "replace") and not step.orphans:
            by_cluster[step.key.cluster].append(step)
    await gather_all(_Survey(context, context.clusters[name], going, own).run() for name, own in by_cluster.items())


def _owners(item: Manifest) -> set[str]:
    return {owner["uid"] for owner in item["metadata"].get("ownerReferences", ())}


class _Survey:
    def __init__(self, context: Context, cluster: Cluster, going: set[Key], steps: list[Step]) -> None:
        self._context, self._cluster, self._going, self._steps = context, cluster, going, steps
        self._releases = [
            key for key in going if (key.cluster, *key.group_kind) == (cluster.name, "helm.sh", "Release")
        ]
        self._by_uid = {step.live["metadata"]["uid"]: step for step in steps if step.live}

    async def run(self) -> None:
        for step in self._steps:
            if step.key.group_kind in (CLAIM, VOLUME):
                step.change.data_loss.append(str(step.key))
        scopes = [step for step in self._steps if step.key.group_kind in (NAMESPACE, CRD)]
        replaced = [step for step in self._steps if step.action == "replace"]
        await gather_all([self._cascading_claims(), *map(self._contents, scopes), *map(self._require_unused, replaced)])

    async def _require_unused(self, step: Step) -> None:
        """The deletion of a claim or volume in use waits for its user, and cannot be taken back meanwhile."""
        key, users = step.key, []
        if key.group_kind == VOLUME and dig(step.live, "status", "phase") == "Bound":
            users = [f"PersistentVolumeClaim {dig(step.live, 'spec', 'claimRef', 'name')}"]
        elif key.group_kind == CLAIM:
            for pod in await list_in(self._cluster.client, PODS, [key.namespace]) or ():
                claims = [dig(one, "persistentVolumeClaim", "claimName") for one in pod["spec"].get("volumes", ())]
                if key.name in claims and pod["spec"].get("nodeName") and "deletionTimestamp" not in pod["metadata"]:
                    users.append(f"Pod {pod['metadata']['name']}")
        if users:
            raise KubewrightError(
                f"it would be replaced ({'; '.join(step.change.notes)}), but is in use by {some(users)}",
                remedy="Give the new one another name, or first remove what uses it.",
                subject=key,
                source=step.change.source,
            )

    async def _cascading_claims(self) -> None:
        """Claims that the garbage collector would take with what goes."""
        owners = [step for step in self._steps if step.key.namespace or not is_built_in(step.key.group)]
        namespaces = {step.key.namespace for step in owners}
        namespaces = {""} if "" in namespaces else namespaces
        claims = await list_in(self._cluster.client, CLAIMS, namespaces, metadata_only=True)
        if claims is None:
            for step in owners:
                if dig(step.live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
                    step.change.data_loss.append("its claims, which you may not list")
            return
        known: dict[str, Manifest | None] = {}
        for claim in claims:
            for uid in await self._ancestors(claim, known) & self._by_uid.keys():
                self._by_uid[uid].change.data_loss.append(str(key_of(claim, self._cluster.name)))

    async def _ancestors(self, claim: Manifest, known: dict[str, Manifest | None]) -> set[str]:
        """Not those beyond a Pod, whose own claims are scratch space."""
        found, frontier = set[str](), list(claim["metadata"].get("ownerReferences", ()))
        while frontier:
            uid, kind, name, api_version = map(frontier.pop().get, ("uid", "kind", "name", "apiVersion"))
            api = self._cluster.discovery.preferred(group_of(api_version, kind), kind)
            if api and (api.group, kind) != POD and not (uid in found or uid in self._by_uid):
                if uid not in known:
                    namespace = claim["metadata"]["namespace"] if api.namespaced else ""
                    known[uid] = await get_if_allowed(self._cluster.client, api, namespace, name)
                frontier += dig(known[uid], "metadata", "ownerReferences") or ()
            found.add(uid)
        return found

    async def _contents(self, step: Step) -> None:
        discovery, lost = self._cluster.discovery, step.change.data_loss
        if step.key.group_kind == NAMESPACE:
            kinds = {(api.group, api.kind) for api in discovery.apis if api.namespaced and "delete" in api.verbs}
            kinds = {(group, kind) for group, kind in kinds if not (kind in _TRANSIENT_KINDS and is_built_in(group))}
            # The metrics APIs store nothing.
            lost += [
                f"whatever {name} holds, which does not answer" for name in discovery.broken if "metrics." not in name
            ]
        else:
            kinds = {(dig(step.live, "spec", "group"), dig(step.live, "spec", "names", "kind"))}
            if not any(discovery.preferred(*kind) for kind in kinds):
                lost.append("its objects, which cannot be listed as no version is served")
        apis = filter(None, (discovery.preferred(*kind) for kind in sorted(kinds)))
        for found in await gather_all(self._strangers(step, api) for api in apis):
            lost += found

    async def _strangers(self, step: Step, api: Api) -> list[str]:
        """The objects of one kind in a Namespace or CRD that neither this run deletes nor a controller made."""
        namespace = step.key.name if step.key.group_kind == NAMESPACE else ""
        try:
            items = (await self._cluster.client.list(api, namespace, metadata_only=True)).items
        except ApiError as error:
            if error.status == 404 and not (await self._cluster.client.discover(True)).versions(api.group, api.kind):
                return []  # Its CRD has just gone, and so have its objects.
            return [f"any {api.kind}, which cannot be listed ({error.reason or error.status})"]
        # In a namespace, an object's owner is counted in its place. A CRD's objects may serve owners that stay.
        ours = self._by_uid.keys() | {item["metadata"]["uid"] for item in items}
        lost = []
        for item in items:
            key = key_of(item, self._cluster.name)
            made = _owners(item) if namespace else _owners(item) & ours
            excused = made or (key.kind, key.name) in AUTOMATIC or self._is_own_state(item) or self._is_helms(item)
            if key not in self._going and (key.group_kind == CLAIM or not excused):
                lost.append(str(key))
        return lost

    def _is_helms(self, item: Manifest) -> bool:
        """Helm's record of a release that goes, or what one of its hooks left."""
        metadata = item["metadata"]
        releases = {key.name for key in self._releases if key.namespace == metadata.get("namespace")}
        if item["kind"] == "Secret" and dig(metadata, "labels", "owner") == "helm":
            return dig(metadata, "labels", "name") in releases
        return bool(releases and dig(metadata, "annotations", "helm.sh/hook"))

    def _is_own_state(self, item: Manifest) -> bool:
        stack, metadata = self._context.stack, item["metadata"]
        return (
            is_bookkeeping(item)
            and metadata["namespace"] == stack.namespace
            and metadata["labels"][OWNER] == stack.slug
        )
