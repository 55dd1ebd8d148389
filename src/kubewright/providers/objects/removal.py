"""Planning the deletion of objects that the program no longer has."""

from collections import defaultdict

from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import ADMISSION, NAMESPACE
from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects import ownership, refusals
from kubewright.providers.objects.observing import list_in
from kubewright.state.document import Record

_MANY = 20
_ADMISSION_KINDS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy")


def removal_step(context: Context, record: Record, live: Manifest | None) -> Step:
    if live is None:
        return step_for("forget", record, note="it is gone already")
    if record.key.group_kind == NAMESPACE and record.data.get("borrowed"):
        holds_state = record.key.name == context.stack.namespace
        return step_for("forget", record, live, "it holds the stack's state" if holds_state else "it was there before")
    if not ownership.is_ours(live, record, context.stack):
        return step_for("forget", record, live, f"it now belongs to {ownership.owner_of(live)}")
    return step_for("delete", record, live)


async def check_deletes(context: Context, steps: list[Step]) -> None:
    """Dry-run them. Where only RBAC can refuse, one stands for many of its kind and namespace."""
    alike: dict[tuple[Cluster, Api, str], list[Step]] = defaultdict(list)
    for step in steps:
        cluster = context.clusters[step.key.cluster]
        if step.action == "delete" and (api := cluster.served(step.key, step.record.api_version)):
            alike[cluster, api, step.key.namespace].append(step)
    crowded = list({cluster for (cluster, _, _), group in alike.items() if len(group) > _MANY})
    guarded = dict(zip(crowded, await gather_all(map(_may_guard_deletes, crowded)), strict=True))
    checks = []
    for (cluster, api, _), group in alike.items():
        batches = [group] if len(group) > _MANY and not guarded[cluster] else [[step] for step in group]
        checks += [_check(context, cluster, api, batch) for batch in batches]
    await gather_all(checks)


async def _check(context: Context, cluster: Cluster, api: Api, steps: list[Step]) -> None:
    key, uid = steps[0].key, dig(steps[0].live, "metadata", "uid")
    try:
        await cluster.client.delete(api, key.namespace, key.name, uid=uid, dry_run=True)
    except ApiError as error:
        if error.status == 409:  # A Namespace whose deletion is under way.
            return
        read_only = refusals.may_not_write(error) and not context.settings.writing
        if not (reason := "you may not delete it" if read_only else refusals.cannot_be_checked(error)):
            raise KubewrightError(f"it cannot be deleted: {error.message}", subject=key) from None
        for step in steps:
            step.change.unchecked = reason


async def _may_guard_deletes(cluster: Cluster) -> bool:
    apis = filter(None, (cluster.discovery.preferred(ADMISSION, kind) for kind in _ADMISSION_KINDS))
    lists = await gather_all(list_in(cluster.client, api, [""]) for api in apis)
    rules: list[Manifest] = []
    for item in (item for items in lists for item in items or ()):
        rules += dig(item, "spec", "matchConstraints", "resourceRules") or ()
        rules += [rule for webhook in item.get("webhooks", ()) for rule in webhook.get("rules", ())]
    return None in lists or any({"DELETE", "*"} & set(rule.get("operations", ())) for rule in rules)
