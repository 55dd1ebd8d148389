"""Builds the type model of a set of CustomResourceDefinitions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from kubewright.codegen.identifiers import NameAllocator, package_part, pascal
from kubewright.codegen.inline import InlineShapes
from kubewright.codegen.model import Kind, Model, Package, Shape
from kubewright.codegen.schema import Schema
from kubewright.graph.errors import KubewrightError
from kubewright.manifest.documents import Document
from kubewright.readiness.rules import describe

_API_VERSION = "apiextensions.k8s.io/v1"
_RESERVED_SHAPE_NAMES = ("False", "None", "True")


class _Validation(Struct):
    root: Schema | None = msgspec.field(default=None, name="openAPIV3Schema")


class _CrdVersion(Struct):
    name: Annotated[str, Meta(pattern=r"^[a-z][-a-z0-9]*\Z", max_length=63)]
    served: bool = True
    schema: _Validation | None = None


class _Names(Struct):
    kind: Annotated[str, Meta(pattern=r"^[A-Za-z][-A-Za-z0-9]*\Z", max_length=63)]


class _Spec(Struct):
    # A CRD's group has a dot, so its folder can never clash with that of a built-in group.
    group: Annotated[str, Meta(pattern=r"^[a-z0-9][-a-z0-9]*\.[-.a-z0-9]*[a-z0-9]\Z", max_length=253)]
    names: _Names
    scope: Literal["Namespaced", "Cluster"]
    versions: Annotated[list[_CrdVersion], Meta(min_length=1)]


class _Crd(Struct):
    spec: _Spec


class _ServedVersion(NamedTuple):
    spec: _Spec
    shapes: InlineShapes


def read_crds(documents: Iterable[Document]) -> tuple[Model, list[KubewrightError]]:
    """Return the model of the CRDs among the documents, and an error for each CRD that had to be left out."""
    specs: dict[tuple[str, str], _Spec] = {}
    served: dict[str, dict[str, list[_ServedVersion]]] = defaultdict(lambda: defaultdict(list))
    errors = []
    for document in documents:
        if document.manifest["kind"] != "CustomResourceDefinition":
            continue
        try:
            spec = _spec(document)
            versions = {version.name: _shapes(version) for version in spec.versions if version.served}
            if (first := specs.setdefault((spec.group, spec.names.kind), spec)) != spec:
                raise KubewrightError("it is defined twice, in different ways; the first definition was used")
        except KubewrightError as error:
            errors.append(error.about(f"CRD {document.manifest['metadata'].get('name')}", document.source))
            continue
        if first is spec:
            for version, shapes in versions.items():
                served[spec.group][version].append(_ServedVersion(spec, shapes))
    return Model(tuple(_packages(served))), errors


def _spec(document: Document) -> _Spec:
    if (found := document.manifest["apiVersion"]) != _API_VERSION:
        raise KubewrightError(f"no cluster serves CRDs as {found}", remedy=f"Use a release that has {_API_VERSION}.")
    try:
        return msgspec.convert(document.manifest, _Crd).spec
    except msgspec.ValidationError as error:
        raise KubewrightError(f"it is not a valid CRD: {error}") from None


def _shapes(version: _CrdVersion) -> InlineShapes:
    return InlineShapes((version.schema and version.schema.root) or Schema(preserves_unknown_fields=True))


def _packages(served: dict[str, dict[str, list[_ServedVersion]]]) -> Iterable[Package]:
    groups = NameAllocator()
    for group, by_version in sorted(served.items()):
        folder, versions = groups.claim(package_part(group)), NameAllocator()
        for version, members in sorted(by_version.items()):
            yield _package(f"{folder}/{versions.claim(package_part(version))}", f"{group}/{version}", members)


def _package(path: str, api_version: str, members: list[_ServedVersion]) -> Package:
    members = sorted(members, key=lambda member: member.spec.names.kind)
    names = NameAllocator(_RESERVED_SHAPE_NAMES)
    # Kinds are named before other shapes, so that they never get a numeric suffix in their place.
    kinds = tuple(_kind(member.spec, names) for member in members)
    shapes: list[Shape] = []
    for kind, member in zip(kinds, members, strict=True):
        shapes += member.shapes.named(path, kind.shape, names)
    return Package(path, api_version, tuple(shapes), kinds)


def _kind(spec: _Spec, names: NameAllocator) -> Kind:
    kind = spec.names.kind
    return Kind(kind, names.claim(pascal(kind)), spec.scope == "Namespaced", describe(spec.group, kind))
