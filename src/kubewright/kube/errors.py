"""How a request fails: the server refused it, or no answer came."""

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json

_QUOTED_LENGTH = 200
_REMEDIES = {401: "The cluster did not accept the credentials. Log in again, or check the kubeconfig's user."}


class Cause(Struct, frozen=True):
    reason: str = ""
    field: str = ""
    message: str = ""


class Status(Struct):
    kind: str
    code: int = 0
    reason: str = ""
    message: str = ""
    details: dict[str, Json] | None = None


class ApiError(KubewrightError):
    """An error response. `reason` is empty if it came from something other than Kubernetes, such as a proxy."""

    def __init__(self, status: int, reason: str, message: str, details: dict[str, Json] | None = None) -> None:
        super().__init__(message, remedy=_REMEDIES.get(status))
        self.status = status
        self.reason = reason
        self.details = details or {}
        self.causes = msgspec.convert(self.details.get("causes") or [], list[Cause])
        self.retry_after: float = self.details.get("retryAfterSeconds", 0)
        self.repeated = False
        """Whether an earlier attempt at the same request may have taken effect."""

    def says_missing(self, name: str) -> bool:
        """Whether this 404 is about the named object, and not about its whole kind or a proxy's route."""
        return self.status == 404 and self.reason == "NotFound" and self.details.get("name") == name


class Unreachable(KubewrightError):
    """No answer came. `sent` tells whether the request may have arrived all the same."""

    def __init__(self, message: str, *, remedy: str | None = None, sent: bool = False) -> None:
        super().__init__(message, remedy=remedy)
        self.sent = sent


def parse_api_error(code: int, body: bytes, request: str) -> ApiError:
    try:
        status = msgspec.json.decode(body, type=Status)
    except (msgspec.DecodeError, UnicodeDecodeError):
        quoted = " ".join(body[:_QUOTED_LENGTH].decode(errors="replace").split())
        return ApiError(code, "", f"{request} was answered with HTTP {code}" + (f": {quoted}" if quoted else ""))
    return ApiError(code, status.reason, status.message or f"{request} was answered with HTTP {code}", status.details)
