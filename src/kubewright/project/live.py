"""Reads secret settings whose values are in fields of live objects."""

import asyncio
import warnings
from base64 import b64decode
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.config import Connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.project.secrets import SecretReference
from kubewright.tools.loop import run_to_end

_MAX_SEPARATE_GETS = 16


class LiveValues:
    """The first read fetches the objects of all the references at once."""

    def __init__(
        self, references: Iterable[SecretReference], connect: Callable[[], Connection], namespace: str | None
    ) -> None:
        """`namespace` is the stack's namespace, which is used for references that name none."""
        self._wanted = list(
            {(reference.object, reference.namespace or "") for reference in references if reference.object}
        )
        self._connect, self._namespace = connect, namespace

    def read(self, reference: SecretReference) -> str:
        assert reference.object and reference.key
        live = self._objects[reference.object, reference.namespace or ""]
        if isinstance(live, ApiError):
            raise KubewrightError(f"{reference} cannot be read: {live.message}")
        path = fieldpath.parse(reference.key)
        is_string_data = path[0] == "stringData" and live is not None and live["kind"] == "Secret"
        found = [value for _, value in fieldpath.find(live, ("data", *path[1:]) if is_string_data else path)]
        if len(found) != 1 or not isinstance(found[0], str):
            raise KubewrightError(f"{reference} " + (f"has no text at {reference.key}" if live else "does not exist"))
        try:
            return b64decode(found[0]).decode() if is_string_data else found[0]
        except UnicodeDecodeError:
            raise KubewrightError(f"{reference.key} of {reference} is not text") from None

    @cached_property
    def _objects(self) -> dict[tuple[str, str], Manifest | ApiError | None]:
        with ThreadPoolExecutor(1) as pool:  # The caller may be inside the engine's event loop.
            return pool.submit(run_to_end, self._fetch()).result()

    async def _fetch(self) -> dict[tuple[str, str], Manifest | ApiError | None]:
        async def get(api: Api, namespace: str, name: str) -> Manifest | ApiError | None:
            try:
                return await client.get(api, namespace, name)
            except ApiError as error:
                return error

        async def get_all(kind: str, explicit_namespace: str, names: list[str]) -> list[Manifest | ApiError | None]:
            api = (await client.discover()).spelled(kind)
            namespace = explicit_namespace or self._namespace or client.connection.namespace or "default"
            if len(names) > _MAX_SEPARATE_GETS:
                with suppress(ApiError):  # A user who may not list the objects may still be allowed to get each one.
                    listed = {item["metadata"]["name"]: item for item in (await client.list(api, namespace)).items}
                    return [listed.get(name) for name in names]
            return await asyncio.gather(*(get(api, namespace, name) for name in names))

        groups: dict[tuple[str, str], list[str]] = {}
        for kind_and_name, namespace in self._wanted:
            kind, _, name = kind_and_name.partition("/")
            groups.setdefault((kind, namespace), []).append(name)
        async with Client(self._connect(), warnings.warn) as client:
            found = await asyncio.gather(*(get_all(*group, names) for group, names in groups.items()))
        return {
            (f"{kind}/{name}", namespace): live
            for ((kind, namespace), names), objects in zip(groups.items(), found, strict=True)
            for name, live in zip(names, objects, strict=True)
        }
