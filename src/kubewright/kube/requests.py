"""A request to an API server, as data."""

from collections.abc import Callable

from msgspec import Struct

APPLY_PATCH = "application/apply-patch+yaml"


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
    """Whether the run can go on without the answer. If so, server errors are not retried."""
    urgent: bool = False
    """Whether it skips the queue of other requests."""
    guard: Callable[[], None] | None = None
    """Called just before each attempt. It raises to stop the request."""

    @property
    def writes(self) -> bool:
        return self.method != "GET" and "dryRun" not in self.query

    def __str__(self) -> str:
        return f"{self.method} {self.path}"
