"""What the engine asks of a provider."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

from kubewright.contracts.cloud import Cloud
from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Observed, Resource, Result, Step, Undo
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase, phase_of
from kubewright.graph.values import Manifest
from kubewright.state.document import Record

if TYPE_CHECKING:
    from kubewright.contracts.view import ApplyIO, PlanView

P = TypeVar("P")

Outcomes: TypeAlias = Sequence[Step[P] | KubewrightError]
"""For each resource, its step or why it has none."""


class Provider(ABC, Generic[P]):
    """Plans and applies one type of resource. It keeps no state, and applies no safety rule: the guards do that.

    `P` is the payload of its steps. A step that writes nothing or only deletes may have none.
    """

    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        """The key and API version of a resource whose inputs are not a manifest."""
        raise NotImplementedError

    def phase(self, record: Record) -> Phase:
        return phase_of(record.key)

    @abstractmethod
    async def plan(self, wanted: list[Resource], view: "PlanView") -> Outcomes[P | None]: ...

    @abstractmethod
    async def plan_delete(self, records: list[Record], view: "PlanView") -> Sequence[Step[P | None]]:
        """One step for each resource that leaves the stack."""

    @abstractmethod
    async def observe(self, records: list[Record], view: "PlanView") -> list[Observed]: ...

    @abstractmethod
    async def apply(self, step: Step[P], io: "ApplyIO") -> Result:
        """Carry out a step of `plan` that is not `unchanged`."""

    @abstractmethod
    async def delete(self, step: Step[P | None], io: "ApplyIO", *, wait: bool) -> None:
        """Carry out a step of `plan_delete` that is not `forget`."""

    def forget(self, step: Step[P | None], io: "ApplyIO") -> None:
        """Drop from state and the vault what belongs to a resource that has left the stack."""

    async def ready(self, step: Step[P | None], result: Result, io: "ApplyIO") -> Result:
        """Wait until an applied or unchanged resource is ready."""
        return result

    async def diagnose(self, step: Step[P | None], result: Result, io: "ApplyIO") -> None:
        """Raise if the resource is failing too. This is called when another's failure has cut `ready` short."""

    async def until(
        self, step: Step[P | None], result: Result, io: "ApplyIO", test: Callable[[Manifest], bool], what: str
    ) -> Result:
        """Wait until the live values pass the test, which looks for a referenced field."""
        raise KubewrightError(f"it has no {what}", remedy="Check the path, or give the reference a default.")

    def undo(self, step: Step[P | None], before: Record | None, view: "PlanView") -> Undo:
        """Say how to take back a step of a failed run. `before` is its record as the run found it."""
        return Undo(left=tuple(operation.key for operation in step.shown if operation.writes))

    async def keep(self, resources: list[Resource], view: "PlanView") -> list[Kept]:
        """What the revision of a run that has succeeded must hold, so that a rollback can return to it."""
        return list(map(Kept.of, resources))

    async def revive(self, resources: list[Kept], view: "PlanView") -> Revived:
        """Prepare what `keep` returned for the plan of a rollback."""
        return Revived(resources)

    async def after_restore(self, step: Step[P | None], result: Result, io: "ApplyIO") -> Result:
        """Do what a restored resource needs before it can become ready."""
        return result

    def is_bookkeeping(self, step: Step[P | None], item: Manifest) -> bool:
        """Whether an object only keeps track of the resource that this step deletes, and so is no loss."""
        return False


class ResourceType(Struct, frozen=True):
    """What the engine knows about a provider without loading it."""

    load: Callable[[], Provider[Any]]
    inputs: Literal["manifest", "custom", "marker"] = "custom"
    """A `manifest` describes a Kubernetes object. A `marker` runs before or after its component, as hooks do."""
    turn: int = 1
    """Types with a lower number are planned first, so that the others can see their steps."""
    cloud: Cloud | None = None
    """Set for resources that live in a cloud rather than in a cluster."""
    is_generated: bool = False
    """Its provider is a `Generator`, and its steps are applied before all others."""
