"""Which failed requests are sent again, for how long, and with what delay."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from kubewright.kube.errors import ApiError, Unreachable
from kubewright.kube.requests import Request

_INVALID_REQUEST = (
    "failed to create typed",
    "error decoding from json",
    "duplicate entries for key",
    "field not declared in schema",
    "denied the request",
    "to an invalid group/version",
    "request is too large",
    "message larger than max",
)
"""Faults of the request itself that the server reports as its own, with status 500."""

_WEBHOOK_DOWN = ("failed calling webhook", "conversion webhook for")
_QUOTA_RESOURCES = ("resourcequotas", "clusterresourcequotas")  # The second is OpenShift's.
_STARTUP_SECONDS = 8
_webhook_reporter: ContextVar[Callable[[str], None] | None] = ContextVar("webhook_reporter", default=None)


def may_have_taken_effect(error: ApiError | Unreachable) -> bool:
    if isinstance(error, Unreachable):
        return error.sent
    return error.status >= 500 and not _mentions(error, _WEBHOOK_DOWN + _INVALID_REQUEST)


def retry_window(
    request: Request, error: ApiError | Unreachable, *, server_seen: bool, seconds_since_outage: float
) -> float:
    """For how many seconds after its first failure of this kind a request is retried. Zero means never."""
    if not request.repeatable and may_have_taken_effect(error):
        return 0
    if isinstance(error, Unreachable):
        if server_seen:
            return 60
        return 10 if error.sent else 1
    if _is_quota_conflict(request, error):
        return 60
    if error.status == 403 and request.writes and "status unknown for quota" in error.message:
        return 5  # The quota is new, and its controller has not counted the namespace's objects yet.
    if error.status in (401, 403):  # A server that has just started refuses everyone until it has loaded its roles.
        return _STARTUP_SECONDS if seconds_since_outage < _STARTUP_SECONDS else 0
    if error.status < 500 and error.status != 429:
        return 0
    if _mentions(error, _INVALID_REQUEST):
        return 0
    if _mentions(error, _WEBHOOK_DOWN):
        return 120 if request.writes else 2
    if error.status == 429:
        return 300
    if request.optional:
        return 0
    return 30 if server_seen and error.status in (502, 503, 504) else 5


def retry_delay(failures: int, error: ApiError | Unreachable) -> float:
    """Exponential backoff with jitter, and never less than the server's Retry-After."""
    retry_after = min(error.retry_after, 32) if isinstance(error, ApiError) else 0
    backoff = min(0.025 * 2.0 ** min(failures, 7), 2)
    return max(retry_after, backoff) * random.uniform(1, 1.25)


@contextmanager
def reporting_webhook_retries(report: Callable[[str], None]) -> Iterator[None]:
    """Say why a write of this task has not returned, since a webhook that is down is retried for two minutes."""
    token = _webhook_reporter.set(report)
    try:
        yield
    finally:
        _webhook_reporter.reset(token)


def report_retry(error: ApiError | Unreachable) -> None:
    if (report := _webhook_reporter.get()) and isinstance(error, ApiError) and _mentions(error, _WEBHOOK_DOWN):
        report(f"trying again: {error.message}")


def _is_quota_conflict(request: Request, error: ApiError) -> bool:
    """Whether admission lost a race to update a quota's status. The request's own object was then not written."""
    resource, name = error.details.get("kind"), error.details.get("name")
    if error.status != 409 or error.reason != "Conflict" or resource not in _QUOTA_RESOURCES:
        return False
    is_write_to_that_quota = request.path.removesuffix("/status").endswith(f"/{resource}/{name}")
    return not is_write_to_that_quota


def _mentions(error: ApiError, phrases: tuple[str, ...]) -> bool:
    return any(phrase in error.message for phrase in phrases)
