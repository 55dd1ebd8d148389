"""Credentials for buckets, found and renewed by the vendors' own libraries. Their calls block, so use a thread."""

import os
import threading
import warnings
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from kubewright.graph.errors import KubewrightError

if TYPE_CHECKING:
    from obstore.store import GCSCredential, S3Config, S3Credential

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class AwsCredentials:
    """The chain of the AWS CLI: profiles, SSO, assumed roles, web identity, and a container's or machine's role."""

    def __init__(self) -> None:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session

        self._session = Session()
        self._renewing = threading.Lock()
        try:
            self._profile = self._session.get_scoped_config()
        except BotoCoreError as error:
            raise _no_aws_credentials(error) from None

    def profile_settings(self) -> "S3Config":
        """The profile's region and endpoint, unless variables override them."""
        services = self._session.full_config.get("services", {}).get(self._profile.get("services"), {})
        endpoint = services.get("s3", {}).get("endpoint_url") or self._profile.get("endpoint_url")
        settings: S3Config = {}
        if endpoint and not _any_set("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"):
            settings["endpoint"] = endpoint
        if "region" in self._profile and not _any_set("AWS_REGION", "AWS_DEFAULT_REGION"):
            settings["region"] = self._profile["region"]
        return settings

    def __call__(self) -> "S3Credential":
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            with self._renewing:
                if (credentials := self._session.get_credentials()) is None:
                    raise NoCredentialsError
                keys = credentials.get_frozen_credentials()
        # botocore raises the last three for expired credentials, and for a token file or process that is unusable.
        except (BotoCoreError, ClientError, RuntimeError, OSError, ValueError) as error:
            raise _no_aws_credentials(error) from None
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": _ask_again(),
        }


class GoogleCredentials:
    """A given access token, or else Application Default Credentials, which include federation and impersonation."""

    def __init__(self) -> None:
        import google.auth.transport.requests

        self._transport = google.auth.transport.requests.Request()
        self._credentials: Any = None
        self._renewing = threading.Lock()

    def __call__(self) -> "GCSCredential":
        from google.auth.exceptions import GoogleAuthError

        if token := os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN", "").strip():
            return {"token": token, "expires_at": None}
        try:
            with self._renewing:
                self._credentials = self._credentials or _application_default_credentials()
                if not self._credentials.valid:
                    self._credentials.refresh(self._transport)
                return {"token": self._credentials.token, "expires_at": _ask_again()}
        except (GoogleAuthError, OSError, ValueError) as error:
            reason = error.args[0] if isinstance(error, GoogleAuthError) else error  # The rest is the server's reply.
            raise KubewrightError(
                f"cannot get Google credentials for the bucket: {reason}",
                remedy="Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
            ) from None


def _application_default_credentials() -> Any:
    import google.auth
    from google.auth.credentials import with_scopes_if_required

    with warnings.catch_warnings(action="ignore"):  # It warns about quota projects, which a bucket does not need.
        credentials, _ = google.auth.default()
    # Given the scopes, `default` would make a needless request to look up a federated identity's project.
    return with_scopes_if_required(credentials, _GOOGLE_SCOPES)  # type: ignore[no-untyped-call]


def _ask_again() -> datetime:
    """An expiry that stops obstore from caching, because only the vendor's library knows when to renew."""
    return datetime.now(UTC)


def _any_set(*variables: str) -> bool:
    return any(os.environ.get(name) for name in variables)


def _no_aws_credentials(error: Exception) -> KubewrightError:
    return KubewrightError(
        f"cannot get AWS credentials for the bucket: {error}",
        remedy="Run `aws sso login`, choose a profile with AWS_PROFILE, or set AWS_ACCESS_KEY_ID and its secret key.",
    )
