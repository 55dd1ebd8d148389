"""Opening a stack: its state and its clusters."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from kubewright.cluster.connections import INLINE, Connections
from kubewright.contracts.registry import Registry
from kubewright.contracts.settings import Settings
from kubewright.contracts.view import Session
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Notice
from kubewright.graph.secrets import Redactor
from kubewright.kube.config import Connection
from kubewright.state.cluster import ClusterStore
from kubewright.state.journal import Journal
from kubewright.state.store import StackId, Store


class Location(Struct, frozen=True):
    """Which stack, and where."""

    project: str
    stack: str
    connect: Callable[[str | None], Connection]
    """Reads the kubeconfig, at the chosen context or at the one named."""
    namespace: str | None
    directory: Path
    """What the program's relative paths start from."""
    state: str | None = None
    """None for the cluster; else `file:PATH`, `s3://...` or `gs://...`."""
    project_directory: Path = Path()


def _default_namespace(location: Location) -> str:
    if location.namespace:
        return location.namespace
    try:
        return location.connect(None).namespace or "default"
    except KubewrightError:
        if location.state:  # With state elsewhere, a stack that makes its own cluster needs no kubeconfig.
            return "default"
        raise


def open_store(state: str | None, directory: Path, stack: StackId, connections: Connections) -> Store:
    if state in (None, "cluster"):
        return ClusterStore(connections.home_client(), stack)
    return store_outside_cluster(state, directory, stack)


def store_outside_cluster(state: str, directory: Path, stack: StackId) -> Store:
    if state.startswith("file:"):
        from kubewright.state.file import FileStore

        return FileStore(state_path(state, directory), stack)
    if state.startswith(("s3://", "gs://")):
        from kubewright.state.bucket import BucketStore

        return BucketStore(state, stack)
    raise no_place_for_state(state)


def state_path(state: str, directory: Path) -> Path:
    return directory / Path(state.removeprefix("file:").replace("\\", "/")).expanduser()


def no_place_for_state(state: str) -> KubewrightError:
    remedy = "Write cluster, file:PATH, s3://BUCKET or gs://BUCKET."
    return KubewrightError(f"{state!r} is not a valid location for state", remedy=remedy)


def cluster_cannot_hold_state(registry: Registry, type: str) -> KubewrightError | None:
    """The error for a stack with a resource of this type and its state in a cluster, if that is not allowed."""
    cloud = registry.cloud_of(type)
    if cloud is None or not registry.makes_clusters(type):
        return None
    return KubewrightError(
        f"a stack that creates a {cloud.title} cluster cannot keep its state in a cluster",
        remedy="Add `state: file:state.json`, or `state: gs://BUCKET`, to the project file.",
    )


@asynccontextmanager
async def open_session(
    location: Location,
    registry: Registry,
    settings: Settings,
    emit: Emit,
    secrets: Redactor,
    *,
    read_state: bool = True,
) -> AsyncIterator[Session]:
    """Repairs go without `read_state`, because state may be damaged."""

    def warn(text: str) -> None:
        emit(Notice(text, warning=True))

    stack = StackId(location.project, location.stack, _default_namespace(location))
    clouds = {cloud.name: cloud.connect for cloud in registry.clouds}
    connections = Connections(stack, location.connect, location.directory, warn, clouds)
    try:
        store = open_store(location.state, location.project_directory, stack, connections)
        if isinstance(store, ClusterStore):
            connections.inspect(connections.home_client())
        stored = await store.read() if read_state else None
        journal = connections.journal = Journal(store, stack, stored, registry.cloud_types, secrets.finds)
        if journal.state.namespace != stack.namespace:
            raise KubewrightError(
                f"the state in {store.location} is for namespace {journal.state.namespace}, not {stack.namespace}",
                remedy=f"Pass -n {journal.state.namespace}, or use another --stack. Nothing was changed.",
            )
        yield Session(journal, connections, registry, settings, location.directory, emit, secrets)
    finally:
        await connections.close()


async def other_namespaces_hint(session: Session) -> str | None:
    store = session.journal.store
    namespaces = await store.elsewhere() if isinstance(store, ClusterStore) else []
    return f"A stack of this name is in namespace {', '.join(namespaces)}; -n chooses it." if namespaces else None


async def require_state(session: Session) -> None:
    journal = session.journal
    if not journal.exists:
        raise KubewrightError(
            f"there is no stack {journal.stack}: no state in {journal.store.location}",
            remedy=await other_namespaces_hint(session) or "Check --project, --stack, the namespace and the cluster.",
        )


def needs_program(session: Session) -> bool:
    """Whether only the program knows how to reach one of the clusters."""
    return any(cluster.locator.get("kubeconfig") == INLINE for cluster in session.journal.state.clusters.values())
