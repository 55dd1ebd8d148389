"""How an HTTP request fails without an answer."""

import os
import ssl


class NetworkError(Exception):
    """No whole response came. The message never holds a header or a URL's credentials."""

    def __init__(self, cause: Exception | str, *, sent: bool) -> None:
        super().__init__(cause if isinstance(cause, str) else _describe(cause))
        self.sent = sent
        """Whether the server may have received the request."""
        self.certificate_refused = isinstance(cause, ssl.SSLError) and _is_about_a_certificate(cause)
        """Whether either side refused the other's certificate, which a retry cannot change."""


def _is_about_a_certificate(error: ssl.SSLError) -> bool:
    reason = getattr(error, "reason", None) or ""
    return "CERTIFICATE" in reason or reason.endswith("UNKNOWN_CA")


def _describe(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {(getattr(error, 'reason', None) or str(error)).lower().replace('_', ' ')}"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)  # asyncio's own text says only that the call failed.
    return getattr(error, "strerror", None) or str(error) or "the connection was closed"
