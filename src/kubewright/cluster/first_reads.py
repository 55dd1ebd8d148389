"""The reads of a run's first plan. They begin while the program is still being parsed or rendered."""

import asyncio
from collections.abc import Awaitable, Callable

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import Api

Found = dict[Key, Manifest]


class FirstReads:
    """Reads each object of one cluster once. Later plans follow writes, so they must not use this."""

    def __init__(self) -> None:
        self._reads: dict[tuple[Api, Key], asyncio.Future[Found]] = {}
        self._begun: list[asyncio.Future[Found]] = []

    def begin(self, api: Api, keys: list[Key], read: Callable[[list[Key]], Awaitable[Found]]) -> None:
        """Start to read those of the objects that nobody has asked for yet."""
        if new := [key for key in keys if (api, key) not in self._reads]:
            self._begun.append(reading := asyncio.ensure_future(read(new)))
            self._reads |= dict.fromkeys(((api, key) for key in new), reading)

    async def result(self, api: Api, keys: list[Key]) -> Found:
        """Those of the objects that exist. A read that has failed is forgotten, so that it can be made again."""
        found: Found = {}
        for read in {self._reads[api, key] for key in keys}:
            try:
                found |= await asyncio.shield(read)
            except Exception:
                self._reads = {asked: other for asked, other in self._reads.items() if other is not read}
                raise
        return {key: found[key] for key in keys if key in found}

    def forget(self) -> None:
        """The cluster is known to have changed, so each object is read again."""
        self._reads = {}

    async def cancel(self) -> None:
        for read in self._begun:
            read.cancel()
        await asyncio.gather(*self._begun, return_exceptions=True)
