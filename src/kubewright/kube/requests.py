"""A request as data, and the rules for trying it again."""

import random
from collections.abc import Callable

from msgspec import Struct

from kubewright.kube.errors import ApiError, Unreachable

_PERMANENT = (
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
_WARM_UP = 8


class Request(Struct, frozen=True):
    method: str
    path: str
    query: dict[str, str] = {}
    body: bytes | None = None
    content_type: str = "application/json"
    accept: str = "application/json"
    repeatable: bool = True
    """Whether it may be sent again when an earlier attempt may have taken effect."""
    optional: bool = False
    """Its failure is survivable, so a failing server is not waited for."""
    urgent: bool = False
    """It does not queue behind other requests."""
    guard: Callable[[], None] | None = None
    """Called just before each attempt; may raise."""

    @property
    def writes(self) -> bool:
        return self.method != "GET" and "dryRun" not in self.query

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def may_have_landed(error: ApiError | Unreachable) -> bool:
    if isinstance(error, Unreachable):
        return error.sent
    return error.status >= 500 and not _mentions(error, _WEBHOOK_DOWN + _PERMANENT)


def patience(request: Request, error: ApiError | Unreachable, *, server_seen: bool, since_outage: float) -> float:
    """For how many seconds after its first failure a request that fails in this way is tried again."""
    if not request.repeatable and may_have_landed(error):
        return 0
    if isinstance(error, Unreachable):
        return 60 if server_seen else 10 if error.sent else 1
    if error.status in (401, 403):  # A server that has just started refuses everyone until it has loaded its roles.
        return _WARM_UP if since_outage < _WARM_UP else 0
    if error.status < 500 and error.status != 429:
        return 0
    if _mentions(error, _PERMANENT):
        return 0
    if _mentions(error, _WEBHOOK_DOWN):
        return 120 if request.writes else 2
    if error.status == 429:
        return 300
    if request.optional:
        return 0
    return 30 if server_seen and error.status in (502, 503, 504) else 5


def pause(failures: int, error: ApiError | Unreachable) -> float:
    """Grows with each failure, is never less than the server asked for, and is spread so that retries do not bunch."""
    asked = min(error.retry_after, 32) if isinstance(error, ApiError) else 0
    return max(asked, min(0.05 * 2.0 ** min(failures, 6), 2)) * random.uniform(1, 1.25)


def _mentions(error: ApiError, phrases: tuple[str, ...]) -> bool:
    return any(phrase in error.message for phrase in phrases)
