"""Keeps the current credential, and renews it when it expires or the server rejects it."""

import asyncio
import math
import time
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import Connection
from kubewright.kube.loop_local import LoopLocal
from kubewright.manifest.parser import decode_text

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
        self._renewing = LoopLocal(asyncio.Lock)

    async def current(self, rejected: Credential | None = None) -> Credential:
        """Concurrent requests share one renewal, or its failure, so that the user is not asked to log in twice."""
        earlier_failure = self._failure
        async with self._renewing.get():
            if self._failure and self._failure is not earlier_failure:
                raise KubewrightError(self._failure.message, remedy=self._failure.remedy)
            was_rejected = rejected is not None and rejected is self._current
            if self._current is None or was_rejected or self._current.expires <= time.time():
                try:
                    self._current = await self._obtain(was_rejected)
                except KubewrightError as error:
                    self._failure = error
                    raise
            return self._current

    async def _obtain(self, was_rejected: bool) -> Credential:
        connection = self._connection
        if connection.token_source:
            token = await connection.token_source(was_rejected)
            return Credential(_bearer(token), connection.identity, time.time() + 1)
        if connection.token_file:
            token = _read_token(connection.token_file)
            return Credential(_bearer(token), connection.identity, time.time() + _TOKEN_FILE_SECONDS)
        if connection.plugin:
            from kubewright.kube.exec_plugin import run_plugin

            status = await run_plugin(connection.plugin, connection)
            expires = status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf
            # If this machine's clock is ahead, the credential looks expired. Do not run the plugin for each request.
            return Credential(_bearer(status.token), status.identity, max(expires, time.time() + 1))
        return Credential(connection.authorization, connection.identity)


def _bearer(token: str | None) -> str:
    return f"Bearer {token.strip()}" if token else ""


def _read_token(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise KubewrightError(f"cannot read the token file {path}: {error.strerror}") from None
