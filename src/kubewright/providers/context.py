"""What the engine, the providers and the components share during one run."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.events import Emit, Notice, Waiting
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Timeouts
from kubewright.graph.secrets import Redactor
from kubewright.providers.base import Provider, Resource, Step
from kubewright.providers.clusters import Clusters
from kubewright.state.cluster import ClusterStore
from kubewright.state.finishing import uninterrupted
from kubewright.state.journal import Journal

T = TypeVar("T")

DEFAULT_TIMEOUT = 600.0

# Each module holds its class as PROVIDER, and is imported only by a run that needs it.
PROVIDERS = {
    "object": "objects.provider",
    "patch": "patch",
    "hooks": "hooks.provider",
    "release": "release.provider",
    "gkeCluster": "gke.cluster",
    "gkeNodePool": "gke.pool",
}


class Settings(Struct, frozen=True):
    writing: bool = False
    """The run means to write, so a refused dry-run is a problem rather than an unchecked change."""
    wait: bool = True
    timeout: float | None = None
    targets: tuple[str, ...] | None = None
    adopt: bool = False
    force_conflicts: bool = False
    allow_data_loss: bool = False
    show_secrets: bool = False
    hooks: bool = True


class Context:
    def __init__(
        self, journal: Journal, clusters: Clusters, directory: Path, settings: Settings, emit: Emit, secrets: Redactor
    ) -> None:
        self.journal = journal
        self.stack = journal.stack
        self.clusters = clusters
        self.directory = directory
        self.settings = settings
        self.emit = emit
        self.secrets = secrets
        self.reset()

    def reset(self) -> None:
        """Forget what was planned."""
        self.desired: dict[Key, Resource] = {}
        """All that the program has yielded so far."""
        self.steps: dict[Key, Step] = {}
        self.missing_namespaces: dict[Key, Resource] = {}
        """Those that a dry-run missed, each with an object that needs it."""
        self._providers: dict[str, Provider] = {}

    def provider(self, type: str) -> Provider:
        if type not in self._providers:
            self._providers[type] = import_module(f"kubewright.providers.{PROVIDERS[type]}").PROVIDER(self)
        return self._providers[type]

    def timeout(self, step: Step, default: float = DEFAULT_TIMEOUT) -> float:
        """The step's own timeout, else the run's, else `default`."""
        own = step.record.delete_timeout
        if step.resource:
            timeouts = step.resource.options.timeouts or Timeouts()
            own = timeouts.create if step.action in ("create", "replace") else timeouts.update
        return own or self.settings.timeout or default

    def warn(self, message: str) -> None:
        self.emit(Notice(message, warning=True))

    def reporter(self, key: Key) -> Callable[[str], None]:
        """Tells the user why `key` is still awaited."""
        return lambda reason: self.emit(Waiting(key, reason))

    async def save(self) -> None:
        await uninterrupted(self._save())

    async def _save(self) -> None:
        """The vaults go before the state that refers to them. But none is made that state does not lead to."""
        if not isinstance(self.journal.store, ClusterStore):  # A cluster's client asks for itself.
            self.clusters.before_write()
        names = self.journal.clusters_in_use()
        used = [cluster for cluster in self.clusters.connected if cluster.name in names]
        if any(cluster.vault.is_new for cluster in used):
            await self.journal.save()
        await gather_all(cluster.save_vault() for cluster in used)
        await self.journal.save()


async def gather_all(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run all of it at once and to the end, then report every problem together, each once."""
    results = await asyncio.gather(*work, return_exceptions=True)
    errors: dict[str, KubewrightError] = {}
    for result in results:
        if isinstance(result, KubewrightError):
            errors.setdefault(str(result), result)
        elif isinstance(result, BaseException):
            raise result
    raise_all(list(errors.values()))
    return [result for result in results if not isinstance(result, BaseException)]
