"""Remembering where a stack last ran from this folder, so that a switched context does not go unnoticed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

import msgspec
import platformdirs

from kubewright.contracts.view import Session
from kubewright.engine.session import Location
from kubewright.graph.errors import KubewrightError
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import ClusterRecord


@asynccontextmanager
async def guard(session: Session, location: Location, is_chosen: bool) -> AsyncIterator[None]:
    """State that is kept elsewhere records its cluster. State in a cluster is simply absent from the wrong one."""
    if not isinstance(session.journal.store, ClusterStore):
        yield
        return
    identity = msgspec.json.encode(
        [bytes(location.project_directory), location.project, location.stack, location.namespace]
    )
    file = platformdirs.user_state_path("kubewright") / "last-cluster" / sha256(identity).hexdigest()
    client = session.connections.home_client()
    cluster, last = (await session.connections.inspect(client))[0], None
    with suppress(OSError, msgspec.DecodeError):
        last = msgspec.json.decode(file.read_bytes(), type=ClusterRecord)
    if last and not is_chosen and _has_switched(last, cluster, client.connection.context):
        raise KubewrightError(
            f"the current context {client.connection.context} leads to another cluster than the one where "
            f"{session.journal.stack} last ran from this folder, as {last.known_as[0]}",
            remedy=f"Choose one with --context, or pin it as `context:` in kubewright.{location.stack}.yaml.",
        )
    try:
        yield
    finally:
        now = msgspec.structs.replace(cluster, known_as=[client.connection.context])
        with suppress(OSError):  # A home folder that cannot be written only loses this guard.
            if session.settings.writing and not session.journal.exists and session.journal.writes:
                file.unlink()
            elif session.settings.writing and session.journal.exists and now != last:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(msgspec.json.encode(now))


def _has_switched(last: ClusterRecord, now: ClusterRecord, context: str) -> bool:
    """Where nothing shows whether the cluster is the same, the context's name decides."""
    is_same = last.same_as(now)
    return context not in last.known_as if is_same is None else not is_same
