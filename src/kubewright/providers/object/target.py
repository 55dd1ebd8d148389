"""One object to plan, and the write that is planned for it."""

from typing import Self

import msgspec
from msgspec import Struct

from kubewright.contracts.steps import Resource, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import Problems
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.readiness.status import is_terminating
from kubewright.ssa import aks, ceded, defaults, errors, ignored, normalize
from kubewright.ssa.fields import Leaf
from kubewright.ssa.managers import PART_OF
from kubewright.state.document import Record


class ObjectData(Struct, frozen=True, omit_defaults=True):
    """The `data` of an object's record."""

    borrowed: bool = False
    """A Namespace that was there before, or that holds the state. The stack uses it and never deletes it."""
    collected: bool = False
    """A Job whose time to live may have removed it, and which is then not created again."""
    filled: list[str] = []
    """The paths of declared fields whose values are left to people, such as a placeholder that one of them filled."""

    @staticmethod
    def of(record: Record | None) -> "ObjectData":
        return msgspec.convert(record.data, ObjectData) if record and record.data else ObjectData()


def with_data(record: Record, **fields: bool | list[str]) -> Record:
    data = msgspec.structs.replace(ObjectData.of(record), **fields)
    return msgspec.structs.replace(record, data=msgspec.to_builtins(data))


class Target(Struct, frozen=True):
    """A declared object with its live counterpart, and the field manager that writes it."""

    resource: Resource
    api: Api
    live: Manifest | None
    previous: Record | None
    manager: str
    label: str | None = None
    """The stack's label, if the object is to carry it."""
    other_owner: str | None = None
    """Who owns `live`, if writing it is an adoption."""
    former: frozenset[str] = frozenset()
    """The managers whose fields are removed unless they are declared."""
    yielding: frozenset[str] = frozenset()
    """Further managers that give up the declared fields without a conflict."""
    schema: Manifest | None = None
    """A custom resource's schema, if it has nulls. The schema says which of them are sent."""
    from_chart: bool = False
    is_stopped: bool = False
    """Its autoscaler does nothing while it has no replicas, so the declared ones apply again."""
    additions: frozenset[Leaf] = frozenset()
    """With --strict: the fields that people added, which the write removes."""

    @property
    def key(self) -> Key:
        return self.resource.key

    @property
    def record(self) -> Record:
        return self.resource.record

    @property
    def managers(self) -> set[str]:
        """The rightful owners of the declared fields."""
        return {self.manager, *self.former}

    def manifest(self, live: Manifest | None) -> Manifest:
        """What is sent to update this live object or, given None, to create a new one."""
        manifest = normalize.for_apply(self.key, normalize.with_empty_texts(self.key, self.resource.body), self.schema)
        kept = [path for path in self.record.ignored if not (self.is_stopped and path == ignored.REPLICAS)]
        normalize.drop_injected_bundles(self.key, manifest, live)
        aks.keep_exclusions(self.key, manifest, live)
        if live:
            ignored.keep_live_values(manifest, live, kept, *self.managers)
            ceded.leave_out(self.key, manifest, live, self.managers)
            defaults.set_ip_family_policy(self.key, manifest, live, self.managers)
            manifest["metadata"]["uid"] = live["metadata"]["uid"]
        elif self.live and kept and not is_terminating(self.live):  # It is replaced.
            manifest = ignored.with_live_values(self.key, manifest, self.live, kept)
        normalize.set_both_account_fields(self.key, manifest)
        normalize.keep_job_labels(self.key, manifest, live, gets_label=bool(self.label))
        if self.label:
            manifest["metadata"].setdefault("labels", {})[PART_OF] = self.label
        return manifest

    def explain(self, error: ApiError) -> Problems:
        return errors.explain(error, self.key, self.resource.body, self.resource.source_of)


class KindWork(Struct, frozen=True):
    """What a kind needs around its write. Most need nothing."""

    @property
    def is_due(self) -> bool:
        """Whether there is work to do even if no value changes."""
        return False

    def manifest(self, target: Target, live: Manifest | None) -> Manifest:
        return target.manifest(live)

    async def before_write(self, step: "Step[ObjectWrite]", io: ApplyIO) -> Self:
        """Returns itself, or a copy if the manifest must be computed anew."""
        return self

    async def after_write(self, step: "Step[ObjectWrite]", live: Manifest, io: ApplyIO) -> Manifest:
        return live


class ObjectWrite(Struct, frozen=True):
    """The payload of an object's step."""

    target: Target
    manifest: Manifest
    force: bool = False
    manual_edits: frozenset[Leaf] = frozenset()
    """Fields that are taken over first, so that the apply removes them."""
    work: KindWork = KindWork()
