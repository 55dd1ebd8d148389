"""The immutable values that a plan is made of."""

from collections.abc import Callable
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from kubewright.graph.diff import Difference
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.identity import Key
from kubewright.graph.nodes import NO_OPTIONS, Options
from kubewright.graph.plan import Action
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.readiness.verdict import Verdict
from kubewright.ssa.errors import Conflict, Obstacle, Unchecked
from kubewright.state.document import Record

P = TypeVar("P", covariant=True)

Loss: TypeAlias = Key | str
"""An object whose data would be lost or, where there is no key to name, a description."""

UNKNOWN_OWNER = "someone else"


class Resource(Struct, frozen=True, eq=False):
    """Something that should exist, with every value known."""

    body: Manifest
    record: Record
    """What state will hold. The provider adds `uid`, the digests and `data`."""
    options: Options = NO_OPTIONS
    """Its own and the inherited ones."""
    node: int = 0
    source: Source | None = None
    line_of: Callable[[Path], int | None] | None = None
    waits_for: tuple[Key, ...] = ()
    """Objects that must be ready first, beside those of `options.depends_on`."""
    notes: tuple[str, ...] = ()
    """Notes from its component, which the plan shows if the resource is written."""
    losses: tuple[str, ...] = ()
    """What its component knows to be lost if a live object is overwritten with it."""
    goes_with: tuple[tuple[str, str], ...] = ()
    """The kind and name of other resources of its component. `--target` must include those that have changed."""
    memento: Json = None
    """In a rollback: the provider's own data from the revision, such as Helm's record of a release."""

    @property
    def key(self) -> Key:
        return self.record.key

    def source_of(self, path: Path) -> Source | None:
        line = self.line_of and self.line_of(path)
        return Source(self.source.file, line) if self.source and line else self.source


class Operation(Struct, frozen=True):
    """What a step does to one object. A provider states the facts here; the guards judge them. Nothing is masked."""

    action: Action
    key: Key
    api_version: str
    live: Manifest | None = None
    intended: Manifest | None = None
    """What the object will be: the dry-run's result or, failing that, the best estimate."""
    diff: tuple[Difference, ...] = ()
    notes: tuple[str, ...] = ()
    unchecked: Unchecked | None = None
    other_owner: str | None = UNKNOWN_OWNER
    """Who owns `live`; None for the stack. The default makes the guards refuse a write whose provider did not say."""
    conflicts: tuple[Conflict, ...] = ()
    secret: frozenset[Shape] = frozenset()
    """Fields to mask, beside those that the record, the kind and the run's secret values give."""
    orphans: bool = False
    """For a replacement: what the old object owns stays, and the new object takes it over."""
    deletes_live: bool = False
    """For a hook: running it deletes `live`."""
    losses: tuple[Loss, ...] = ()
    """A provider names those that only it can know. The planner adds all that follow from `live` and `intended`."""
    users: tuple[str, ...] = ()
    """For a PVC or volume that is replaced: what uses it. The planner fills this in."""
    hidden: bool = False
    """It stands for bookkeeping, and people are not shown it."""
    declared: Manifest | None = None
    """What the program or chart says of the object. Unlike `intended`, it has no field that someone else wrote."""

    @property
    def uid(self) -> str | None:
        """The UID of the live object, if there is one."""
        uid: str | None = dig(self.live, "metadata", "uid")
        return uid

    @property
    def object_key(self) -> Key:
        """The key of the Kubernetes object itself, without the name of a patch or a hook's event."""
        return self.key._replace(part="")

    @property
    def writes(self) -> bool:
        return self.action not in ("unchanged", "forget")

    @property
    def touches_foreign(self) -> bool:
        """Whether it concerns something that exists and is not the stack's."""
        return self.other_owner is not None and (self.live is not None or self.action == "adopt")

    @property
    def is_declared(self) -> bool:
        """Whether the program still has the object. A hook's run does not count."""
        return self.action not in ("delete", "forget", "run")

    @property
    def destroys(self) -> bool:
        return self.action in ("delete", "replace") or self.deletes_live

    @property
    def awaits_scope(self) -> bool:
        """Whether it creates an object that can be dry-run only once its Namespace or CRD exists."""
        obstacle = self.unchecked.obstacle if self.unchecked else None
        return self.live is None and obstacle in (Obstacle.NEW_NAMESPACE, Obstacle.NEW_CRD)

    def with_notes(self, *notes: str) -> "Operation":
        return replace(self, notes=(*self.notes, *notes))


class Requirement(Struct, frozen=True):
    """An object that does not exist, and must before the step is written."""

    key: Key
    error: KubewrightError
    """Reported if nothing in the run can bring the object."""
    comes_with: tuple[Key, ...] = ()
    """Objects whose creation brings it too."""


class Step(Struct, Generic[P], frozen=True, eq=False):
    """The plan for one resource, with all that is needed to carry it out."""

    record: Record
    """Saved as intent before the write."""
    operations: tuple[Operation, ...]
    """The first is about the resource itself. The rest are all the other objects that the step writes or deletes."""
    payload: P
    """What the provider needs to apply it. The engine never reads this."""
    resource: Resource | None = None
    """None where the resource leaves the stack."""
    preview: Manifest | None = None
    """The result of its dry-run. Only the values that equal the live ones are certain."""
    after: tuple[Key, ...] = ()
    """It is written after these, if the run writes them."""
    displaces: tuple[Key, ...] = ()
    """Resources that leave the stack, and that must be gone before it is written. All others are pruned last."""
    requires: tuple[Requirement, ...] = ()
    content: Json = None
    """What else, beside the resource's body, decides what is written. A saved plan is bound to it."""
    follows_ready: bool = False
    """In a run that waits, the rest of its component gets some time to become ready before it is written."""
    ready_after: tuple[Key, ...] = ()
    """It cannot be ready before these are written, so its wait and its timeout start then."""

    @property
    def key(self) -> Key:
        return self.record.key

    @property
    def own(self) -> Operation:
        return self.operations[0]

    @property
    def action(self) -> Action:
        return self.operations[0].action

    @property
    def live(self) -> Manifest | None:
        return self.operations[0].live

    @property
    def options(self) -> Options:
        return self.resource.options if self.resource else NO_OPTIONS

    @property
    def source(self) -> Source | None:
        return self.resource.source if self.resource else None

    @property
    def shown(self) -> list[Operation]:
        return [operation for operation in self.operations if not operation.hidden]

    def with_own(self, operation: Operation) -> "Step[P]":
        return replace(self, operations=(operation, *self.operations[1:]))


def own_operation(action: Action, record: Record, live: Manifest | None = None, *notes: str) -> Operation:
    """An operation on something that the provider has found to be the stack's."""
    return Operation(action, record.key, record.api_version, live, notes=notes, other_owner=None)


def plain_step(action: Action, record: Record, live: Manifest | None = None, *notes: str) -> Step[None]:
    """A step with no declaration and no payload, on something that is the stack's."""
    return Step(record, (own_operation(action, record, live, *notes),), None)


class Result(Struct, frozen=True):
    """How a resource stands once its step is applied, or was found to need nothing."""

    record: Record
    live: Manifest | None
    note: str | None = None
    """A remark on its readiness, such as that its rollout is paused."""
    refreshed: dict[Key, Manifest] = {}
    """New live values of other resources, which this write has changed."""
    unconfirmed: str | None = None
    """Why the wait for it ended although nothing has said that it is ready."""


class OperationFailed(KubewrightError):
    """A failure that is reported under one of a step's other operations, such as a hook."""

    def __init__(self, key: Key, error: KubewrightError) -> None:
        super().__init__(error.message, remedy=error.remedy, source=error.source, subject=key)
        self.key = key


class Undo(Struct, frozen=True):
    """How a rollback takes back one step. The engine plans and guards the work like any other."""

    delete: bool = False
    restore: Resource | None = None
    """A declaration of the former values."""
    record: Record | None = None
    """Takes the place of the step's record."""
    left: tuple[Key, ...] = ()
    """What cannot be taken back."""
    why_left: str = "it cannot be undone"
    warning: str | None = None


class Observed(Struct, frozen=True):
    """The current status of a resource that state records."""

    record: Record
    live: Manifest | None
    verdict: Verdict
    drift: str | None = None
