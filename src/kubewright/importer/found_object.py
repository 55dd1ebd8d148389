"""An object to import, with what its source knows about it."""

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.serializer import to_json


class FoundObject(Struct):
    manifest: Manifest
    """The live object, or the manifest as it was written."""
    secrets: set[str] = set()
    """Texts that the source marks as secret."""
    protect: bool = False
    retain: bool = False
    schema: Manifest | None = None
    """The CRD schema of a live custom resource, which gives its defaults."""


def from_manifest(manifest: Json, where: str) -> list[FoundObject]:
    """Validate a manifest from another tool's state like any other manifest. `where` names it in errors."""
    try:
        return [FoundObject(document.manifest) for document in read_manifests(to_json(manifest), where)]
    except KubewrightError as error:
        raise KubewrightError(error.message, subject=where) from None
