"""What a source knows of one object."""

from msgspec import Struct

from kubewright.graph.values import Manifest


class Found(Struct):
    manifest: Manifest
    """As the source has it: live, or as it was written."""
    secrets: set[str] = set()
    """Texts that the source marks as secret."""
    protect: bool = False
    retain: bool = False
    schema: Manifest | None = None
    """A live custom resource's, which tells its defaults."""
