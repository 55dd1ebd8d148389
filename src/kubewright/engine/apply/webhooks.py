"""The last steps before a mutating webhook works, once its configuration is written and its backend is ready."""

import asyncio
from contextlib import suppress

from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, dig

_CA_BUNDLE_SECONDS = 10
_POLL_SECONDS = 0.5
_PROPAGATION_SECONDS = 2
"""API servers learn of a configuration, and nodes of an endpoint, a moment later. Neither says when it has."""


async def await_effect(configuration: Key, io: ApplyIO) -> None:
    """A webhook that ignores failures would otherwise let the first Pods through unchanged, and in silence."""
    result, cluster = io.results[configuration], io.cluster(configuration)
    live, api = result.live, cluster.served(configuration, result.record.api_version)
    with suppress(TimeoutError, KubewrightError):
        async with asyncio.timeout(_CA_BUNDLE_SECONDS):
            while api and live and _lacks_ca_bundle(live):
                await asyncio.sleep(_POLL_SECONDS)
                live = await cluster.client.get(api, "", configuration.name)
    if live and _lacks_ca_bundle(live):
        io.warn(f"{configuration} is not confirmed: nothing has given it a caBundle")
    await asyncio.sleep(_PROPAGATION_SECONDS)


def _lacks_ca_bundle(configuration: Manifest) -> bool:
    clients = (dig(webhook, "clientConfig") for webhook in configuration.get("webhooks", ()))
    return any("service" in client and not client.get("caBundle") for client in clients)
