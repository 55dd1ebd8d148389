"""What planning one object needs to know about the others: which are yet to be written, and their CRDs."""

import asyncio
from collections import ChainMap
from collections.abc import Iterable, Mapping

from kubewright.cluster.reads import get_if_allowed
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, NAMESPACE, crd_key, holds, is_built_in
from kubewright.graph.values import Manifest
from kubewright.kube.apis import CRDS
from kubewright.kube.discovery import Api
from kubewright.readiness.status import is_terminating
from kubewright.ssa.schema import schema_of


def surviving(found: dict[Key, Manifest]) -> dict[Key, Manifest]:
    """Leave out the objects of a Namespace or CRD that is being deleted. They are created again, so count as absent."""
    doomed = {key: live for key, live in found.items() if key.group_kind in (NAMESPACE, CRD) and is_terminating(live)}
    return {key: live for key, live in found.items() if not any(holds(*scope, key) for scope in doomed.items())}


class Neighbours:
    def __init__(
        self, view: PlanView, candidates: Mapping[Key, Manifest | None], undeclared: Iterable[Resource] = ()
    ) -> None:
        """`candidates` are being planned now and may need a write, each with its live object.

        `undeclared` are those among them that are no resources of the program, such as a Release's objects.
        """
        self._view = view
        self._declared = ChainMap({resource.key: resource for resource in undeclared}, view.desired)  # type: ignore[arg-type]
        pending = {
            operation.key: operation.live
            for key, step in view.steps.items()
            if view.is_pending(key)
            for operation in step.operations
            if operation.writes and operation.action != "delete" and not operation.key.part
        }
        lives = pending | dict(candidates)
        self.changing = set(lives)
        """The objects that this run may still write."""
        self.absent = {key for key, live in lives.items() if live is None or is_terminating(live)}
        """Those of them that do not exist yet."""
        self._crds: dict[Key, asyncio.Future[Manifest | None]] = {}

    def declared(self, key: Key) -> Resource | None:
        return self._declared.get(key)

    def changes_limit(self, kind: tuple[str, str], key: Key) -> bool:
        """Whether this run changes a limit of this kind that may apply to the object."""
        return any(
            (other.group_kind, other.cluster) == (kind, key.cluster)
            and (other.name if kind == NAMESPACE else other.namespace) in ("", key.namespace)
            for other in self.changing - self.absent
        )

    async def schema(self, key: Key, api: Api) -> Manifest | None:
        """A custom resource's schema as it will be, if that can be read."""
        if is_built_in(key.group):
            return None
        crd = crd_key(api.group, api.plural, key.cluster)
        if declared := self.declared(crd):
            return schema_of(declared.body, api.version)
        if crd not in self._crds:
            self._crds[crd] = asyncio.ensure_future(get_if_allowed(self._view.cluster(key).client, CRDS, "", crd.name))
        return schema_of(await self._crds[crd], api.version)
