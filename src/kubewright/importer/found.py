"""What a source knows of one object."""

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest
from kubewright.manifest.reading import read_manifests
from kubewright.manifest.writing import to_json


class Found(Struct):
    manifest: Manifest
    """As the source has it: live, or as it was written."""
    secrets: set[str] = set()
    """Texts that the source marks as secret."""
    protect: bool = False
    retain: bool = False
    schema: Manifest | None = None
    """A live custom resource's, which tells its defaults."""


def written(manifest: Json, where: str) -> list[Found]:
    """What another tool's state holds, checked like any manifest."""
    try:
        return [Found(document.manifest) for document in read_manifests(to_json(manifest), where)]
    except KubewrightError as error:
        raise KubewrightError(error.message, subject=where) from None
