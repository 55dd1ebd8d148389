"""What Pulumi chose for a stack that kubewright takes over: its generated names, and its random values."""

from pathlib import Path

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source
from kubewright.manifest.parser import decode_text
from kubewright.manifest.sources import read_location


class Pins(Struct, forbid_unknown_fields=True):
    """Each key is a resource's URN from its type on."""

    names: dict[str, str] = {}
    values: dict[str, str] = {}
    secrets: dict[str, str] = {}
    """For a random value that is secret: the name of the secret setting that gives it."""


def pins_file(directory: Path, stack: str) -> Path:
    return directory / f"kubewright.{stack}.pins.json"


def read_pins(directory: Path, stack: str) -> Pins:
    if not (path := pins_file(directory, stack)).exists():
        return Pins()
    try:
        return msgspec.json.decode(decode_text(read_location(path.name, directory), path.name), type=Pins)
    except (msgspec.DecodeError, RecursionError) as error:
        remedy = "Restore it from version control. Without it, objects would get other names."
        raise KubewrightError(f"cannot be read: {error}", remedy=remedy, source=Source(path.name)) from None


def within_stack(urn: str) -> str:
    return urn.split("::", 2)[-1]
