"""Remembering where a stack last ran from this folder, so that a switched context does not go unnoticed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

import msgspec
import platformdirs

from kubewright.engine.session import Place
from kubewright.graph.errors import KubewrightError
from kubewright.providers.context import Context
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import ClusterRecord


@asynccontextmanager
async def guarding(context: Context, place: Place, chosen: bool) -> AsyncIterator[None]:
    """State that is kept elsewhere knows its cluster. State in a cluster cannot speak from the wrong one."""
    if not isinstance(context.journal.store, ClusterStore):
        yield
        return
    identity = msgspec.json.encode([bytes(place.project_directory), place.project, place.stack, place.namespace])
    memory = platformdirs.user_state_path("kubewright") / "last-cluster" / sha256(identity).hexdigest()
    client = context.clusters.home_client()
    marks, last = (await context.clusters.greet(client))[0], None
    with suppress(OSError, msgspec.DecodeError):
        last = msgspec.json.decode(memory.read_bytes(), type=ClusterRecord)
    if last and not chosen and last.same_as(marks) is False:
        raise KubewrightError(
            f"the current context {client.connection.context} leads to another cluster than the one where "
            f"{context.stack} last ran from this folder, as {last.known_as[0]}",
            remedy=f"Choose one with --context, or pin it as `context:` in kubewright.{place.stack}.yaml.",
        )
    try:
        yield
    finally:
        now = ClusterRecord(marks.uid, marks.ca, known_as=[client.connection.context])
        with suppress(OSError):  # A home folder that cannot be written only loses this guard.
            if context.settings.writing and not context.journal.exists and context.journal.writes:
                memory.unlink()
            elif context.settings.writing and context.journal.exists and now != last:
                memory.parent.mkdir(parents=True, exist_ok=True)
                memory.write_bytes(msgspec.json.encode(now))
