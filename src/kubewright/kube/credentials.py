"""The credentials of the moment, renewed when they expire or the server turns them down."""

import asyncio
import math
import time
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import Connection
from kubewright.manifest.parsing import decode_text

_TOKEN_FILE_SECONDS = 60


class Credential(Struct, frozen=True):
    authorization: str
    identity: bytes | None
    expires: float = math.inf

    def __repr__(self) -> str:
        return "Credential()"


class Credentials:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._current: Credential | None = None
        self._failure: KubewrightError | None = None
        self._renewing = asyncio.Lock()

    async def current(self, rejected: Credential | None = None) -> Credential:
        """Requests that wait together share one renewal, or its failure, so nobody is asked to log in twice."""
        earlier_failure = self._failure
        async with self._renewing:
            if self._failure and self._failure is not earlier_failure:
                raise KubewrightError(self._failure.message, remedy=self._failure.remedy)
            refused = rejected is not None and rejected is self._current
            if self._current is None or refused or self._current.expires <= time.time():
                try:
                    self._current = await self._obtain(refused)
                except KubewrightError as error:
                    self._failure = error
                    raise
            return self._current

    async def _obtain(self, refused: bool) -> Credential:
        connection = self._connection
        if connection.token_source:
            return Credential(_bearer(await connection.token_source(refused)), connection.identity, time.time() + 1)
        if connection.token_file:
            token = _read_token(connection.token_file)
            return Credential(_bearer(token), connection.identity, time.time() + _TOKEN_FILE_SECONDS)
        if connection.plugin:
            from kubewright.kube.exec_plugin import run_plugin

            grant = await run_plugin(connection.plugin, connection)
            expires = grant.expiration_timestamp.timestamp() if grant.expiration_timestamp else math.inf
            # One that is born expired, as on a machine whose clock is ahead, must not cost a run for each request.
            return Credential(_bearer(grant.token), grant.identity, max(expires, time.time() + 1))
        return Credential(connection.authorization, connection.identity)


def _bearer(token: str | None) -> str:
    return f"Bearer {token.strip()}" if token else ""


def _read_token(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise KubewrightError(f"cannot read the token file {path}: {error.strerror}") from None
