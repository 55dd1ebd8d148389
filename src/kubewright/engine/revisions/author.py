"""Who makes a revision, and from which commit."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kubewright.contracts.view import Session
from kubewright.graph.errors import KubewrightError
from kubewright.state.cluster import ClusterStore
from kubewright.tools.process import run

_COMMIT_LINE = "# branch.oid "


class Checkout(NamedTuple):
    commit: str | None = None
    clean: bool | None = None


async def user_in_cluster(session: Session) -> str | None:
    connections = session.connections
    if isinstance(session.journal.store, ClusterStore):
        client = connections.home_client()
    elif connections.connected:
        client = min(connections.connected, key=lambda cluster: cluster.name).client
    else:
        return None
    return await client.own_user_name()


async def checkout_at(directory: Path) -> Checkout:
    """Empty outside a repository, and without git. A file that git neither tracks nor ignores makes it unclean."""
    with suppress(KubewrightError, TimeoutError):
        async with asyncio.timeout(10):
            command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind"]
            lines = (await run(command, directory=directory)).decode(errors="replace").splitlines()
        commit = next(line.removeprefix(_COMMIT_LINE) for line in lines if line.startswith(_COMMIT_LINE))
        if commit != "(initial)":
            return Checkout(commit, all(line.startswith("#") for line in lines))
    return Checkout()
