"""Planning the deletion of objects."""

from collections import defaultdict

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.steps import Operation, own_operation
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import NAMESPACE
from kubewright.graph.values import Manifest
from kubewright.helm.hooks import is_kept
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.object import ownership
from kubewright.providers.object.target import ObjectData
from kubewright.ssa import errors
from kubewright.ssa.errors import Unchecked
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

KEPT = "it has helm.sh/resource-policy: keep"
_MANY = 20


def is_from_chart(record: Record) -> bool:
    return bool(record.origin) and record.origin[-1].startswith("Chart:")


def removal(view: PlanView, record: Record, live: Manifest | None) -> Operation:
    """Delete the object, or say why the stack only forgets it."""
    if live is None:
        why = "it is gone already"
    elif record.key.group_kind == NAMESPACE and ObjectData.of(record).borrowed:
        why = "it holds the stack's state" if record.key.name == view.stack.namespace else "it existed before the stack"
    elif not ownership.is_ours(live, record, view.stack):
        why = f"it now belongs to {ownership.owner_of(live)}"
    elif is_from_chart(record) and is_kept(live):
        why = KEPT
    elif is_from_chart(record) and _runs_as_hook(view, record):
        why = "it is now a hook"
    else:
        return own_operation("delete", record, live)
    return own_operation("forget", record, live, why)


def _runs_as_hook(view: PlanView, record: Record) -> bool:
    markers = (step for step in view.steps.values() if step.record.type == "hooks")
    return any(operation.object_key == record.key for step in markers for operation in step.operations)


async def dry_run_deletes(view: PlanView, operations: list[Operation]) -> list[Operation]:
    """Return the operations, checked. Where only RBAC can refuse, one stands for many of its kind and namespace."""
    alike: dict[tuple[Cluster, Api, str], list[Operation]] = defaultdict(list)
    for operation in operations:
        cluster = view.cluster(operation.key)
        if operation.action == "delete" and (api := cluster.served(operation.key, operation.api_version)):
            alike[cluster, api, operation.key.namespace].append(operation)

    async def check(cluster: Cluster, api: Api, group: list[Operation]) -> list[Unchecked | None]:
        if len(group) > _MANY and not await cluster.admission.may_judge("DELETE", api):
            return [await _dry_run(view, cluster, api, group[0])] * len(group)
        return await gather_all(_dry_run(view, cluster, api, operation) for operation in group)

    checked = await gather_all(check(cluster, api, group) for (cluster, api, _), group in alike.items())
    unchecked = {
        operation.key: reason
        for group, reasons in zip(alike.values(), checked, strict=True)
        for operation, reason in zip(group, reasons, strict=True)
    }
    return [replace(operation, unchecked=unchecked.get(operation.key)) for operation in operations]


async def _dry_run(view: PlanView, cluster: Cluster, api: Api, operation: Operation) -> Unchecked | None:
    key = operation.key
    assert operation.uid
    try:
        await cluster.client.delete(api, key.namespace, key.name, uid=operation.uid, dry_run=True)
    except ApiError as error:
        if error.status == 409:  # A Namespace whose deletion is under way.
            return None
        if unchecked := errors.inconclusive(error, writing=view.settings.writing):
            return unchecked
        raise KubewrightError(f"it cannot be deleted: {error.message}", subject=key) from None
    return None
