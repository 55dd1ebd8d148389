"""The schemas that a cluster publishes for its kinds. They are large, so they are read only to explain a mistake."""

import asyncio

from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError


class Schemas:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._by_version: dict[str, asyncio.Future[list[Manifest]]] = {}

    async def of(self, api: Api) -> Manifest | None:
        """The kind's schema with its references resolved, so it may contain itself. None if it is not published."""
        if api.api_version not in self._by_version:
            self._by_version[api.api_version] = asyncio.ensure_future(self._read(api))
        wanted = {"group": api.group, "version": api.version, "kind": api.kind}
        schemas = await self._by_version[api.api_version]
        return next((schema for schema in schemas if wanted in schema.get("x-kubernetes-group-version-kind", ())), None)

    async def _read(self, api: Api) -> list[Manifest]:
        try:
            document = await self._client.get_json(f"/openapi/v3/{'apis' if api.group else 'api'}/{api.api_version}")
        except ApiError:
            return []
        named: dict[str, Manifest] = dig(document, "components", "schemas") or {}
        return [_linked(schema, named) for schema in named.values()]


def _linked(schema: Json, named: dict[str, Manifest]) -> Json:
    """Put the named schemas in the place of the references to them."""
    if not isinstance(schema, dict):
        return schema
    if reference := schema.get("$ref") or dig(schema, "allOf", 0, "$ref"):
        return named.get(reference.rpartition("/")[2], {})
    for field in schema.keys() & {"items", "additionalProperties"}:
        schema[field] = _linked(schema[field], named)
    if "properties" in schema:
        schema["properties"] = {name: _linked(item, named) for name, item in schema["properties"].items()}
    return schema
