"""What one cluster keeps of a revision."""

import msgspec
from msgspec import Struct

from kubewright.contracts.snapshot import Snapshot
from kubewright.graph.errors import KubewrightError
from kubewright.graph.revisions import Write
from kubewright.state.document import Run

FORMAT = 1


class Part(Struct, omit_defaults=True):
    format: int
    time: str
    """The run's, which tells it from another run that once had the same number."""
    writes: list[Write] = []
    """The first cluster keeps all of them."""
    snapshot: Snapshot | None = None
    """Set once the run has succeeded, unless it had targets."""


class _Header(Struct):
    format: int


def encode(part: Part) -> bytes:
    return msgspec.json.encode(part)


def decode(data: bytes, run: Run) -> Part | None:
    """None if it is another run's."""
    try:
        if msgspec.json.decode(data, type=_Header).format > FORMAT:
            raise KubewrightError(f"a newer kubewright made revision {run.revision}", remedy="Upgrade kubewright.")
        part = msgspec.json.decode(data, type=Part)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"what is kept of revision {run.revision} is damaged: {error}"
        raise KubewrightError(message, remedy="Choose another revision. Nothing was changed.") from None
    return part if part.time == run.time else None
