"""Google's REST client behind plain values: requests and replies are dicts under their wire names."""

import asyncio
import os
import re
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

from google.api_core.exceptions import GoogleAPICallError, from_http_response
from google.auth.exceptions import RefreshError, TransportError
from google.auth.transport.requests import AuthorizedSession
from google.cloud import container_v1
from google.cloud.container_v1.services.cluster_manager.transports import ClusterManagerRestTransport
from google.protobuf import json_format
from requests import RequestException

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest, dig
from kubewright.logs import log_request
from kubewright.providers.gke.credentials import credentials, refusal_error
from kubewright.providers.gke.rules import ApiCall

ENDPOINT_VARIABLE = "KUBEWRIGHT_GKE_ENDPOINT"
_TIMEOUT = 45.0
_PAUSES = (0.2, 0.6, 1.8)
_BUSY = re.compile(r"CLUSTER_ALREADY_HAS_OPERATION|incompatible operation|is currently \w+ing|try again once")


class GkeError(KubewrightError):
    def __init__(self, message: str, code: int = 0, status: str = "", reason: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.busy = code == 429 or status == "ABORTED" or (code == 400 and bool(_BUSY.search(f"{reason} {message}")))
        """The request had no effect, and may succeed later."""
        self.unanswered = code == 0 or code >= 500
        """The request may or may not have taken effect."""
        if code == 403:
            self.remedy = "Check the project's ID, that its Kubernetes Engine API is on, and the roles of this account."


def _endpoint() -> str | None:
    url = os.environ.get(ENDPOINT_VARIABLE, "").rstrip("/")
    if url and not re.fullmatch(r"https://[^\s@?#]+|http://(127(\.\d+){3}|localhost|\[::1\])(:\d+)?(/[^\s?#]*)?", url):
        raise KubewrightError(
            f"{ENDPOINT_VARIABLE} is not a URL that a token can be sent to",
            remedy="Use https://HOST, or http:// with a loopback address.",
        )
    return url or None


@lru_cache(maxsize=1)
def _client(host: str, login: Any) -> container_v1.ClusterManagerClient:
    """The client is synchronous and runs in threads, so it belongs to no event loop."""
    return container_v1.ClusterManagerClient(transport=ClusterManagerRestTransport(host=host, credentials=login))


async def _attempt(request: Callable[[], Manifest], description: str, retries: int = 0) -> Manifest:
    """Make a blocking request in a thread, log it, and translate its errors."""
    started = perf_counter()
    status: int | str = "no answer"
    try:
        reply = await asyncio.to_thread(request)
        status = 200
        return reply
    except GoogleAPICallError as error:
        status = error.response.status_code
        raise _refusal(error) from None
    except RefreshError as error:
        status = "credentials refused"
        raise refusal_error(error.args[0]) from None
    except (RequestException, TransportError, json_format.ParseError) as error:
        raise GkeError(f"GKE does not answer: {error}") from None
    finally:
        log_request("GKE", description, status, started, retries=retries)


def _refusal(error: Any) -> KubewrightError:
    try:
        reply: Json = error.response.json()
    except ValueError:
        reply = None
    message = dig(reply, "error", "message") or "the reply is not the API's"
    if error.code == 401:
        return refusal_error(message)
    code = error.response.status_code
    return GkeError(f"GKE answers {code}: {message}", code, dig(reply, "error", "status"), error.reason or "")


def build_request(call: ApiCall) -> Any:
    request_type = getattr(container_v1, f"{call.method.title().replace('_', '')}Request")
    request = request_type()
    for layer in call.layers:
        json_format.ParseDict(layer, request_type.pb(request))
    return request


async def send(call: ApiCall, retries: int = 0) -> Manifest:
    """Make one attempt at a request. `retries` is for the log."""

    def work() -> Manifest:
        reply = getattr(client, call.method)(request, retry=None, timeout=_TIMEOUT)
        return dict(json_format.MessageToDict(type(reply).pb(reply), always_print_fields_with_no_presence=True))

    client, request = _client(_endpoint() or "container.googleapis.com", credentials()), build_request(call)
    target = call.layers[0].get("name") or call.layers[0]["parent"]
    return await _attempt(work, f"{call.method} {target}", retries)


async def read(method: str, **request: str) -> Manifest:
    """Make a request that changes nothing, and retry it a few times if that may help."""
    for retries, pause in enumerate(_PAUSES):
        try:
            return await send(ApiCall(method, [request]), retries)
        except GkeError as error:
            if not (error.busy or error.unanswered):
                raise
        await asyncio.sleep(pause)
    return await send(ApiCall(method, [request]), len(_PAUSES))


async def get(method: str, name: str) -> Manifest | None:
    """Return None only if the API itself, and not a proxy, says that it does not exist."""
    try:
        return await read(method, name=name)
    except GkeError as error:
        if error.status == "NOT_FOUND":
            return None
        raise


async def group_size(url: str) -> int | None:
    """Return the target size of an instance group, or None if Compute Engine does not tell it."""

    def work() -> Manifest:
        address = (_endpoint() or "https://compute.googleapis.com") + urlsplit(url).path
        with AuthorizedSession(credentials()) as session:  # type: ignore[no-untyped-call]
            response = session.get(address, timeout=_TIMEOUT)
        if not response.ok:
            raise from_http_response(response)  # type: ignore[no-untyped-call]
        return dict(response.json())

    try:
        group = await _attempt(work, f"get_instance_group {urlsplit(url).path}")
        return int(group.get("targetSize", 0))
    except GkeError:
        return None
