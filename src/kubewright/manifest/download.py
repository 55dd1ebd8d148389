"""Downloads one file from a URL."""

from datetime import timedelta
from time import perf_counter

from pyreqwest.client import SyncClientBuilder
from pyreqwest.exceptions import PyreqwestError

from kubewright.graph.errors import KubewrightError, Source
from kubewright.logs import log_request
from kubewright.manifest.limits import MAX_BYTES


def download(url: str, display_url: str) -> bytes:
    """Return the response body, cut off just past the size limit.

    Errors show `display_url`, which has no credentials.
    """
    builder = SyncClientBuilder().connect_timeout(timedelta(seconds=15)).timeout(timedelta(minutes=2))
    builder = builder.user_agent("kubewright").https_only(url.lower().startswith("https:"))
    status: int | str = "no answer"
    started = perf_counter()
    try:
        with builder.build() as client, client.get(url).build_streamed() as response:
            status = response.status
            if status != 200:
                raise KubewrightError(f"the server answered {status}", source=Source(display_url))
            body = bytearray()
            while len(body) <= MAX_BYTES and (chunk := response.body_reader.read_chunk()) is not None:
                body += chunk
            return bytes(body)
    except (PyreqwestError, ValueError) as error:
        # Show only the innermost cause, because the outer ones repeat the URL with its credentials.
        causes = (getattr(error, "details", None) or {}).get("causes") or [{"message": "the URL is not valid"}]
        reason = causes[-1]["message"].partition(" for url")[0]
        raise KubewrightError(f"cannot be fetched: {reason}", source=Source(display_url)) from None
    finally:
        log_request("GET", display_url, status, started)
