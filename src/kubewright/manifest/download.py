"""Downloads one file from a URL."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from urllib.parse import SplitResult, urljoin, urlsplit

from kubewright.graph.errors import KubewrightError, Source
from kubewright.logs import log_request
from kubewright.manifest.limits import MAX_BYTES
from kubewright.net.dialer import Endpoint
from kubewright.net.errors import NetworkError
from kubewright.net.pool import Pool
from kubewright.net.proxies import proxy_from_environment
from kubewright.net.tls import tls_context
from kubewright.net.urls import basic_authorization, host_and_port

_TIMEOUT = 120
_MAX_REDIRECTS = 10
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)


def download(url: str, display_url: str) -> bytes:
    """Return the response body, cut off just past the size limit.

    Errors show `display_url`, which has no credentials.
    """
    status: int | str = "no answer"
    started = perf_counter()
    try:
        with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop already.
            status, body = thread.submit(asyncio.run, asyncio.wait_for(_follow(url), _TIMEOUT)).result()
    except NetworkError as error:
        raise KubewrightError(f"cannot be fetched: {error}", source=Source(display_url)) from None
    except TimeoutError:
        raise KubewrightError(f"cannot be fetched: it takes over {_TIMEOUT} s", source=Source(display_url)) from None
    except ValueError:  # Its own message may quote a password.
        raise KubewrightError("cannot be fetched: the URL is not valid", source=Source(display_url)) from None
    finally:
        log_request("GET", display_url, status, started)
    if status != 200:
        raise KubewrightError(f"the server answered {status}", source=Source(display_url))
    return bytes(body)


async def _follow(address: str) -> tuple[int, bytearray]:
    """Follow redirects. The first URL's credentials go only to its own server."""
    first = url = urlsplit(address)
    for _ in range(_MAX_REDIRECTS + 1):
        same_server = (url.scheme, host_and_port(url)) == (first.scheme, host_and_port(first))
        status, location, body = await _get(url, basic_authorization(first if same_server else url))
        if status not in _REDIRECT_STATUSES or not location:
            return status, body
        url = urlsplit(urljoin(url.geturl(), location))
        if url.scheme not in ("https", first.scheme):
            raise NetworkError("it redirects to a URL that is not https", sent=True)
    raise NetworkError("it redirects too many times", sent=True)


async def _get(url: SplitResult, authorization: str) -> tuple[int, str, bytearray]:
    """The status, the Location header and the body."""
    proxy = proxy_from_environment(url, os.environ)
    needs_tls = url.scheme == "https" or (proxy and proxy.url.scheme == "https")
    pool = Pool(Endpoint(url, tls_context() if needs_tls else None, proxy=proxy))
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [("Accept", "*/*"), ("Accept-Encoding", "gzip")]
    if authorization:
        headers.append(("Authorization", authorization))
    try:
        with await pool.request("GET", target, headers) as response:
            body = bytearray()
            while response.status == 200 and len(body) <= MAX_BYTES and (chunk := await response.read_chunk()):
                body += chunk
            return response.status, response.header("Location"), body
    except NetworkError as error:
        raise NetworkError(f"{error}, through {proxy}" if proxy else str(error), sent=error.sent) from None
    finally:
        await pool.close()
