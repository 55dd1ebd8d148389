"""Dry-runs that fail because they need something that the same run creates, and what can still be checked then."""

from kubewright.cluster import writes
from kubewright.contracts.steps import Requirement, Resource
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.kinds import crd_key, namespace_key
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.object import misspelled
from kubewright.providers.object.neighbours import Neighbours
from kubewright.providers.object.target import Target
from kubewright.ssa import errors
from kubewright.ssa.errors import Obstacle, Unchecked

_STAND_IN_NAMESPACE = "kube-public"
"""Every cluster has it, so an object whose own namespace is yet to come can be validated there."""


def namespace_requirement(resource: Resource) -> Requirement:
    key = resource.key
    remedy = f"Add a Namespace {key.namespace} to the program, or create it first."
    message = f"its namespace {key.namespace} does not exist"
    error = KubewrightError(message, remedy=remedy, subject=key, source=resource.source)
    return Requirement(namespace_key(key.namespace, key.cluster), error)


class PartialCheck:
    def __init__(self, view: PlanView, neighbours: Neighbours, target: Target, manifest: Manifest) -> None:
        self._view, self._neighbours, self._target, self._manifest = view, neighbours, target, manifest
        self._key, self._cluster = target.key, view.cluster(target.key)
        self._crd = crd_key(target.api.group, target.api.plural, target.key.cluster)
        self.result: Manifest | None = None
        """What the server made of the object, where it has got that far."""

    async def of_create(self) -> Unchecked | None:
        """Dry-run the creation, or check as much of it as can be checked."""
        api, absent = self._target.api, self._neighbours.absent
        if self._crd in absent or self._cluster.discovery.find(api.api_version, api.kind) is None:
            return await self._against_crd()
        if namespace_key(self._key.namespace, self._key.cluster) in absent:
            return await self._in_another_namespace()
        self.result = await writes.create(self._cluster.client, api, self._manifest, self._target.manager, dry_run=True)
        return None

    async def after(self, error: ApiError) -> Unchecked:
        """Return why this dry-run error is inconclusive; otherwise re-raise it."""
        key, neighbours = self._key, self._neighbours
        if unchecked := errors.inconclusive(error, writing=self._view.settings.writing):
            return unchecked
        if (limit := errors.limit_behind(error)) and neighbours.changes_limit(limit, key):
            return Unchecked(Obstacle.CHANGING_LIMIT, limit[1])
        if self._crd in neighbours.changing and error.status != 403:
            return await self._against_crd()
        # The state namespace of a destroyed stack is created again once it is gone.
        is_recreated = key.namespace == self._cluster.state_namespace and not self._view.records
        if errors.namespace_is_missing(error) or (is_recreated and errors.scope_is_terminating(error)):
            return await self._in_another_namespace()
        if errors.misses_dependency(error):
            for other in neighbours.absent:
                if other != key and errors.misses_dependency(error, other):
                    return Unchecked(Obstacle.NEW_DEPENDENCY, other.kind)
        raise error

    async def _against_crd(self) -> Unchecked:
        schema = await self._neighbours.schema(self._key, self._target.api) or {}
        raise_all(misspelled.unknown_field_errors(self._target.resource, schema))
        return Unchecked(Obstacle.NEW_CRD)

    async def _in_another_namespace(self) -> Unchecked:
        moved = self._manifest | {"metadata": self._manifest["metadata"] | {"namespace": _STAND_IN_NAMESPACE}}
        try:
            result = await writes.create(
                self._cluster.client, self._target.api, moved, self._target.manager, dry_run=True
            )
            self.result = result | {"metadata": result["metadata"] | {"namespace": self._key.namespace}}
        except ApiError as error:
            if self._crd in self._neighbours.changing:
                return await self._against_crd()
            if errors.is_invalid(error) and not errors.immutable_fields(self._key.group_kind, error):
                raise
        return Unchecked(Obstacle.NEW_NAMESPACE)
