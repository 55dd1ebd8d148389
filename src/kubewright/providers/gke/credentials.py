"""The Google credentials of this process. Tokens are renewed as they expire, and never leave memory."""

import os
import re
import threading
import warnings
from functools import lru_cache
from typing import Any

import google.auth
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.auth.transport.requests import Request
from google.oauth2.credentials import Credentials

from kubewright.graph.errors import KubewrightError

TOKEN_VARIABLE = "GOOGLE_OAUTH_ACCESS_TOKEN"
_SCOPES = ("https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email")
_LOG_IN = f"Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS or {TOKEN_VARIABLE}."
_SEARCH_VARIABLES = ("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "HOME")
_renewing = threading.Lock()


def _given_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def credentials() -> Any:
    """Return the credentials that the environment names now. It may differ from that of an earlier run."""
    return _load(_given_token(), *map(os.environ.get, _SEARCH_VARIABLES))


@lru_cache(maxsize=1)
def _load(token: str, *search_variables: str | None) -> Any:
    """The search variables are only the cache's key: Google's library reads them itself."""
    if token:
        if not re.fullmatch(r"[!-~]+", token):
            raise KubewrightError(
                f"{TOKEN_VARIABLE} has spaces or other characters that no token has",
                remedy="Set it to what `gcloud auth print-access-token` prints.",
            )
        return Credentials(token)  # type: ignore[no-untyped-call]
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns about quota projects, which GKE needs none of.
            return google.auth.default(scopes=_SCOPES)[0]
    except DefaultCredentialsError as error:
        raise KubewrightError(f"there are no Google credentials: {error.args[0]}", remedy=_LOG_IN) from None


def refusal_error(reason: object) -> KubewrightError:
    """Also forget the credentials, so that a later run in this process sees a new login."""
    _load.cache_clear()
    if _given_token():
        return KubewrightError(
            f"the token in {TOKEN_VARIABLE} was refused, and a token that is given cannot be renewed",
            remedy="Set a fresh one, or unset it to use credentials that renew themselves.",
        )
    return KubewrightError(f"the Google credentials were refused: {reason}", remedy=_LOG_IN)


def access_token(fresh: bool) -> str:
    """Return a valid token. This blocks while it renews one."""
    with _renewing:
        current = credentials()
        try:
            if fresh or not current.valid:
                current.refresh(Request())
        except GoogleAuthError as error:
            raise refusal_error(error.args[0]) from None
        return str(current.token)
