"""Builds the model of the built-in APIs from the documents that an API server serves under /openapi/v3."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import UNSET

from kubewright.codegen.model import JSON, Field, Kind, Model, Named, Package, Scalar, Shape, Type
from kubewright.codegen.schema import Schema, documentation_of, unnamed_type, with_identity
from kubewright.graph.values import Json
from kubewright.readiness.rules import describe

_KIND = "x-kubernetes-group-version-kind"
_SPECIAL = {"Quantity": Scalar("quantity"), "RawExtension": JSON}
_META_VERSION = "meta.k8s.io/v1"


def read_openapi(documents: Iterable[Json]) -> Model:
    """Return the model of every kind that can be listed or created, with the shapes that those kinds need."""
    schemas: dict[str, Json] = {}
    namespaced: dict[tuple[str, str, str], bool] = defaultdict(bool)
    for document in documents:
        schemas |= document["components"].get("schemas", {})
        for path, gvk in _collections(document):
            namespaced[gvk] |= "{namespace}" in path
    served = {
        name: gvk for name, schema in schemas.items() for gvk in map(_gvk, schema.get(_KIND, ())) if gvk in namespaced
    }
    reader = _Reader(msgspec.convert(schemas, dict[str, Schema]), set(served))
    kinds, api_versions = defaultdict(list), {}
    for name, (group, version, kind) in sorted(served.items()):
        named = reader.shape(name)
        kinds[named.package].append(Kind(kind, named.name, namespaced[group, version, kind], describe(group, kind)))
        api_versions[named.package] = f"{group}/{version}".removeprefix("/")
    return Model(
        tuple(
            Package(
                path,
                api_versions.get(path, _META_VERSION),
                tuple(shapes[name] for name in sorted(shapes)),
                (*kinds[path],),
            )
            for path, shapes in sorted(reader.shapes.items())
        )
    )


def _collections(document: Json) -> Iterator[tuple[str, tuple[str, str, str]]]:
    for path, operations in document["paths"].items():
        for operation in (operations.get("get", {}), operations.get("post", {})):
            if "{name}" not in path and _KIND in operation:
                yield path, _gvk(operation[_KIND])


def _gvk(fields: Json) -> tuple[str, str, str]:
    return fields["group"], fields["version"], fields["kind"]


class _Reader:
    def __init__(self, schemas: dict[str, Schema], kinds: set[str]) -> None:
        self._schemas = schemas
        self._kinds = kinds
        self._seen: set[str] = set()
        self.shapes: dict[str, dict[str, Shape]] = defaultdict(dict)

    def shape(self, full_name: str) -> Named:
        """Add a schema to the model and return a reference to it.

        A `full_name` looks like io.k8s.api.apps.v1.Deployment.
        """
        *_, group, version, name = full_name.split(".")
        named = Named(f"{group}/{version}", name)
        if full_name not in self._seen:
            self._seen.add(full_name)
            schema = self._schemas[full_name]
            fields = tuple(self._field(schema, *item) for item in sorted((schema.properties or {}).items()))
            fields = with_identity(fields) if full_name in self._kinds else fields
            self.shapes[named.package][name] = Shape(name, fields, doc=documentation_of(schema, UNSET))
        return named

    def _field(self, owner: Schema, name: str, schema: Schema) -> Field:
        # An empty default means only that the Go field is not a pointer, so it is not documented.
        doc = documentation_of(schema, schema.default or UNSET)
        return Field(name, self._type(schema), required=name in (owner.required or ()), doc=doc)

    def _type(self, schema: Schema) -> Type:
        reference = schema.all_of[0].ref if schema.all_of else schema.ref
        if reference is None:
            return unnamed_type(schema, self._type)
        full_name = reference.rpartition("/")[2]
        if special := _SPECIAL.get(full_name.rpartition(".")[2]):
            return special
        target = self._schemas[full_name]
        return self.shape(full_name) if target.properties else self._type(target)
