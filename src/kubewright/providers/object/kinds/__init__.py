"""The kinds that need more than an apply."""

import msgspec
from msgspec.structs import replace

from kubewright.contracts.steps import Step
from kubewright.contracts.view import PlanView
from kubewright.graph.kinds import CRD, JOB, RBAC, SERVICE, STATEFUL_SET
from kubewright.providers.object.kinds.crd import CrdPlanner
from kubewright.providers.object.kinds.job import JobPlanner
from kubewright.providers.object.kinds.rolebinding import RoleBindingPlanner
from kubewright.providers.object.kinds.service import ServicePlanner
from kubewright.providers.object.kinds.statefulset import StatefulSetPlanner
from kubewright.providers.object.neighbours import Neighbours
from kubewright.providers.object.plan import ObjectPlanner
from kubewright.providers.object.target import ObjectWrite, Target

_PLANNERS: dict[tuple[str, str], type[ObjectPlanner]] = {
    CRD: CrdPlanner,
    JOB: JobPlanner,
    SERVICE: ServicePlanner,
    STATEFUL_SET: StatefulSetPlanner,
    (RBAC, "RoleBinding"): RoleBindingPlanner,
    (RBAC, "ClusterRoleBinding"): RoleBindingPlanner,
}


async def plan_object(view: PlanView, neighbours: Neighbours, target: Target) -> Step[ObjectWrite]:
    if b"null" in msgspec.json.encode(target.resource.body):  # Only a null needs the schema, which costs a request.
        target = replace(target, schema=await neighbours.schema(target.key, target.api))
    return await _PLANNERS.get(target.key.group_kind, ObjectPlanner)(view, neighbours, target).plan()
