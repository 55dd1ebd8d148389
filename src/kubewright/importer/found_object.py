"""An object to import, with what its source knows about it."""

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.serializer import to_json


class FoundObject(Struct):
    manifest: Manifest
    """The live object, or the manifest as it was written."""
    secrets: set[str] = set()
    """Texts that the source marks as secret."""
    secret_parts: set[Shape] = set()
    """Lists and maps that the source marks as secret as a whole, without saying which of their texts is."""
    protect: bool = False
    retain: bool = False
    ignore_changes: list[str] = []
    replace_on_changes: list[str] = []
    schema: Manifest | None = None
    """The CRD schema of a live custom resource, which gives its defaults."""


def from_manifest(manifest: Json, where: str) -> list[FoundObject]:
    """Validate a manifest from another tool's state like any other manifest. `where` names it in errors."""
    try:
        return [FoundObject(document.manifest) for document in read_manifests(to_json(manifest), where)]
    except KubewrightError as error:
        raise KubewrightError(error.message, subject=where) from None
