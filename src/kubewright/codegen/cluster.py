"""Reads schemas from a live cluster."""

import asyncio
import warnings

from kubewright.codegen.model import Model
from kubewright.codegen.openapi import read_openapi
from kubewright.graph.errors import Source
from kubewright.kube.apis import CRDS
from kubewright.kube.client import Client
from kubewright.kube.config import Connection
from kubewright.manifest.documents import Document


async def installed_crds(connection: Connection) -> list[Document]:
    async with Client(connection, warnings.warn) as client:
        listing = await client.list(CRDS, "")
    return [Document(crd, Source(connection.server)) for crd in listing.items]


async def served_model(connection: Connection) -> Model:
    """Return the model of the built-in APIs. The cluster must have no CRDs or aggregated APIs."""
    async with Client(connection, warnings.warn) as client:
        index = await client.get_json("/openapi/v3")
        paths = [path for path in sorted(index["paths"]) if path == "api/v1" or path.count("/") == 2]
        return read_openapi(await asyncio.gather(*(client.get_json(f"/openapi/v3/{path}") for path in paths)))
