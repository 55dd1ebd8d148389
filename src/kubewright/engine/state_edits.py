"""Changing state by hand: forgetting, importing and moving it. Nothing here touches the stack's objects."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from kubewright.cluster.connections import INLINE
from kubewright.contracts.registry import Registry
from kubewright.contracts.view import Session
from kubewright.engine import targets
from kubewright.engine.lock import hold, locked
from kubewright.engine.revisions.recorder import Recorder
from kubewright.engine.session import cluster_cannot_hold_state, open_store, require_state
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.manifest.parser import decode_text
from kubewright.state import document
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import ClusterRecord, Record, State
from kubewright.state.store import Damaged, Store, Stored


async def forget(
    session: Session, names: tuple[str, ...], cluster: str | None, confirm: Callable[[list[Record]], Awaitable[None]]
) -> list[Record]:
    """Asks no cluster but the one that holds the state."""
    journal = session.journal
    await require_state(session)
    async with locked(session):
        name = None if cluster is None else _cluster_named(journal.state, cluster)
        targets.require_matches(names, journal.records.values(), called="the name")
        going = {record.key: record for record in targets.select(names, journal.records.values())}
        # A cloud's own resources are in no cluster.
        outside = {key: record for key, record in journal.records.items() if session.registry.cloud_of(record.type)}
        going |= {key: record for key, record in journal.records.items() if key.cluster == name and key not in outside}
        await confirm(list(going.values()))
        async with Recorder(session, "state forget").recording() as run:
            run.changes = {"forget": len(going)}
            if name is not None:
                session.connections.forget(name)
            journal.records = {key: record for key, record in (journal.records | outside).items() if key not in going}
            run.result = "succeeded"
    return list(going.values())


async def rebind(session: Session, cluster: str, *, force: bool) -> None:
    """Take the cluster that is reached now for the recorded one, as is right after a restore from a backup."""
    await require_state(session)
    async with locked(session):
        clusters = session.journal.state.clusters
        name = _cluster_named(session.journal.state, cluster)
        old = clusters[name]
        clusters[name] = ClusterRecord(locator=old.locator, known_as=old.known_as, namespaces=old.namespaces)
        # Only the program can reach a cluster whose kubeconfig it holds, so its next run records that one.
        if old.locator.get("kubeconfig") != INLINE:
            found = await session.connections.recorded(name)
            if found.vault.is_new and not force:
                raise KubewrightError(
                    f"{found.client.connection.server} lacks the stack's vault, so it may not be a restored copy",
                    remedy="Check the kubeconfig and --context, or pass --force. Nothing was changed.",
                )
        async with Recorder(session, "state rebind").recording() as run:
            run.result = "succeeded"


def _cluster_named(state: State, wanted: str) -> str:
    names = {alias or ".": name for name, record in state.clusters.items() for alias in (*record.known_as, name)}
    if wanted not in names:
        remedy = did_you_mean(wanted, names) or (f"It knows {', '.join(names)}." if names else None)
        raise KubewrightError(f"the stack has no cluster {wanted}", remedy=remedy)
    return names[wanted]


def read_copy(data: bytes, origin: str, registry: Registry) -> State:
    """What `state export` wrote, or a state file."""
    try:
        found = msgspec.json.decode(decode_text(data, origin))
    except (msgspec.DecodeError, RecursionError) as error:
        raise KubewrightError(f"{origin} is not JSON: {error}", remedy="Give what `state export` wrote.") from None
    state = document.decode(
        msgspec.json.encode(found.get("state", found) if isinstance(found, dict) else found), origin
    )
    for record in state.records:
        has_place = record.key.cluster in state.clusters or registry.cloud_of(record.type)
        if record.type not in registry.resources or not has_place:
            raise KubewrightError(f"the state in {origin} is damaged: {record.key} has an unknown type or cluster")
    return state


async def put(session: Session, store: Store, state: State, *, force: bool) -> None:
    """Write the state to a store, under that store's lock."""
    stack = session.journal.stack
    if (state.project, state.stack, state.namespace) != (stack.project, stack.stack, stack.namespace):
        raise KubewrightError(
            f"this is the state of {state.project}/{state.stack} in namespace {state.namespace}, "
            f"not of {stack} in {stack.namespace}",
            remedy="Check --project, --stack and -n. Nothing was changed.",
        )
    if isinstance(store, ClusterStore):
        await _prepare_cluster(session, state)
    data = document.encode(state)
    async with hold(session, store) as lock:
        try:
            found = await store.read()
        except Damaged as error:
            found = Stored(b"", error.version)
        if found and found.data == data:
            return
        if found and not force:
            remedy = "Keep a copy with `kubewright state export`, then pass --force to replace it."
            raise KubewrightError(f"{store.location} holds state already", remedy=remedy)
        lock.check()
        await store.write(data, found.version if found else None)


async def _prepare_cluster(session: Session, state: State) -> None:
    clusters = session.connections
    for record in state.records:
        if error := cluster_cannot_hold_state(session.registry, record.type):
            raise error
    client = clusters.home_client()
    identity = (await clusters.inspect(client))[0]
    if any("" in record.known_as and record.same_as(identity) is False for record in state.clusters.values()):
        message = f"{client.connection.server} is not the cluster that this state records"
        raise KubewrightError(message, remedy="Check the kubeconfig and --context. Nothing was changed.")
    await (await clusters.home()).ensure_state_namespace()


async def move(session: Session, destination: str, directory: Path, *, force: bool) -> Store:
    """The source goes last, so a move that was cut short is finished by running it again."""
    journal, store = session.journal, open_store(destination, directory, session.journal.stack, session.connections)
    if store.location == journal.store.location:
        raise KubewrightError(f"the source and the destination are both {store.location}")
    await require_state(session)
    async with locked(session):
        await require_state(session)  # Another move may have held the lock.
        await put(session, store, journal.state, force=force)
        await journal.remove()
    return store
