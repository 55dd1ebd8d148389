"""Secret settings that stay where they are: in a field of a live object."""

import asyncio
import warnings
from base64 import b64decode
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.config import Connection
from kubewright.kube.errors import ApiError
from kubewright.project.secrets import Reference


class LiveValues:
    """The first read fetches the objects of all the references at once."""

    def __init__(
        self, references: Iterable[Reference], connect: Callable[[], Connection], namespace: str | None
    ) -> None:
        """`namespace` is the stack's, for references that name none."""
        self._places = list({(one.object, one.namespace or "") for one in references if one.object})
        self._connect, self._namespace = connect, namespace

    def read(self, reference: Reference) -> str:
        assert reference.object and reference.key
        live = self._objects[reference.object, reference.namespace or ""]
        if isinstance(live, ApiError):
            raise KubewrightError(f"{reference} cannot be read: {live.message}")
        path = fieldpath.parse(reference.key)
        as_text = path[0] == "stringData" and live is not None and live["kind"] == "Secret"
        found = [value for _, value in fieldpath.find(live, ("data", *path[1:]) if as_text else path)]
        if len(found) != 1 or not isinstance(found[0], str):
            raise KubewrightError(f"{reference} " + (f"has no text at {reference.key}" if live else "does not exist"))
        try:
            return b64decode(found[0]).decode() if as_text else found[0]
        except UnicodeDecodeError:
            raise KubewrightError(f"{reference.key} of {reference} is not text") from None

    @cached_property
    def _objects(self) -> dict[tuple[str, str], Manifest | ApiError | None]:
        with ThreadPoolExecutor(1) as pool:  # Settings are read from inside the engine's event loop.
            return dict(zip(self._places, pool.submit(asyncio.run, self._fetch()).result(), strict=True))

    async def _fetch(self) -> list[Manifest | ApiError | None]:
        async def get(spelled: str, namespace: str) -> Manifest | ApiError | None:
            kind, _, name = spelled.partition("/")
            namespace = namespace or self._namespace or client.connection.namespace or "default"
            try:
                return await client.get((await client.discover()).spelled(kind), namespace, name)
            except ApiError as error:
                return error

        async with Client(self._connect(), warnings.warn) as client:
            return await asyncio.gather(*(get(*place) for place in self._places))
