"""What the engine asks of a provider, and the values that pass between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase, phase_of
from kubewright.graph.nodes import Options
from kubewright.graph.plan import Action, Change
from kubewright.graph.values import Json, Manifest, Path
from kubewright.readiness.verdict import Verdict
from kubewright.state.document import Record

if TYPE_CHECKING:
    from kubewright.providers.cluster import Cluster
    from kubewright.providers.context import Context


class Resource(Struct, eq=False):
    """Something that should exist, with every value known."""

    body: Manifest
    record: Record
    """What state will hold. The engine fills in all but `uid`, the digests and `data`, which are the provider's."""
    options: Options
    """Its own and the inherited ones."""
    node: int
    source: Source | None = None
    line_of: Callable[[Path], int | None] | None = None
    waits_for: tuple[Key, ...] = ()
    """Objects that must be ready first, beside those of `options.depends_on`."""

    @property
    def key(self) -> Key:
        return self.record.key

    def source_of(self, path: Path) -> Source | None:
        line = self.line_of and self.line_of(path)
        return Source(self.source.file, line) if self.source and line else self.source


class Step(Struct, eq=False):
    """One entry of a plan, with all that is needed to carry it out."""

    change: Change
    record: Record
    """Saved as intent before the write, and again once the provider has brought it up to date."""
    resource: Resource | None = None
    """None for a removal."""
    live: Manifest | None = None
    """As last seen. References read it once the step is unchanged or applied."""
    preview: Manifest | None = None
    """For an update: what it will become. References may read what it shares with `live`."""
    extra: list[Change] = []
    """Further lines for the plan, such as a Release's objects."""
    hidden: bool = False
    """Only its `extra` lines are shown, and its provider tells when each starts and ends."""
    follows_ready: bool = False
    """In a run that waits, the rest of its component gets a while to become ready before it is written."""
    orphans: bool = False
    """For a replacement: what the old object owns stays, and the new one takes it up."""
    detail: Any = None
    """The provider's own."""
    applied: bool = False
    touched: bool = False
    """Another step's write may have made it, so its intent stays even if it is never tried."""
    ready: bool = False

    @property
    def key(self) -> Key:
        return self.record.key

    @property
    def action(self) -> Action:
        return self.change.action

    @property
    def lines(self) -> list[Change]:
        return self.extra if self.hidden else [self.change, *self.extra]


def step_for(action: Action, subject: Resource | Record, live: Manifest | None = None, note: str = "") -> Step:
    resource, record = (subject, subject.record) if isinstance(subject, Resource) else (None, subject)
    change = Change(action, record.key, record.api_version, notes=[note] if note else [])
    change.source = resource.source if resource else None
    return Step(change, record, resource, live)


class Observed(Struct):
    """How something recorded stands now."""

    record: Record
    live: Manifest | None
    verdict: Verdict
    drift: str | None = None


class Provider(ABC):
    """Reads, compares, writes and deletes one type of resource. Planning never writes.

    Methods that take a list report all of its problems together.
    """

    def __init__(self, context: "Context") -> None:
        self.context = context

    def identify(self, name: str, inputs: Manifest, cluster: "Cluster | None") -> tuple[Key, str]:
        """The key and API version of a node whose inputs are no manifest. GKE nodes get no cluster."""
        raise NotImplementedError

    def content(self, step: Step) -> Json:
        """All that decides what a step writes, for a saved plan to hold it to."""
        assert step.resource
        return step.resource.body

    def phase(self, record: Record) -> Phase:
        return phase_of(record.key)

    @abstractmethod
    async def plan(self, resources: list[Resource]) -> list[Step]:
        """One step for each. The last run's records are in `context.journal.records`."""

    @abstractmethod
    async def plan_removal(self, records: list[Record]) -> list[Step]:
        """One `delete` or `forget` step for each. The engine has dealt with `protect` and `retain`."""

    @abstractmethod
    async def observe(self, records: list[Record]) -> list[Observed]: ...

    @abstractmethod
    async def apply(self, step: Step) -> None:
        """Carry out a step that is not `unchanged`, and update its `live` and `record`."""

    @abstractmethod
    async def remove(self, step: Step, *, wait: bool) -> None:
        """Carry out a `delete`."""

    def forget(self, step: Step) -> None:  # noqa: B027
        """Drop from state what goes with something that has left it."""

    async def ready(self, step: Step) -> str | None:
        """Wait until an applied or unchanged step is ready, and update its `live`. Returns a note."""
        return None

    async def until(self, step: Step, test: Callable[[Manifest], bool], what: str) -> None:
        """Wait until `step.live` passes the test, which looks for a referenced value."""
        raise KubewrightError(f"it has no {what}", remedy="Check the path, or give the reference a default.")
