"""Names the webhook behind a write that does not return. The client retries such a write for two minutes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.providers.object.target import Target

_SLOW_SECONDS = 2


@contextmanager
def naming_silent_webhook(target: Target, manifest: Manifest, io: ApplyIO) -> Iterator[None]:
    """A dry-run meets the same webhooks as the write, and returns their error at once."""

    async def ask() -> None:
        await asyncio.sleep(_SLOW_SECONDS)
        # One at a time, so that a server that is merely slow gets little extra work.
        async with io.lock(("slow write", target.api)):
            try:
                client = io.cluster(target.key).client
                await client.apply(target.api, manifest, manager=target.manager, force=True, dry_run=True)
            except KubewrightError as error:
                if "webhook" in error.message:
                    io.reporter(target.key)(f"trying again: {error.message}")

    question = asyncio.create_task(ask())
    try:
        yield
    finally:
        question.cancel()
