"""The model of the built-in APIs, as shipped, so that types can be emitted with no cluster."""

import gzip
from pathlib import Path

import msgspec

from kubewright.codegen.model import Model

_FILE = Path(__file__).with_name("builtin.json.gz")


def load() -> Model:
    return msgspec.json.decode(gzip.decompress(_FILE.read_bytes()), type=Model)


def save(model: Model) -> None:
    _FILE.write_bytes(gzip.compress(msgspec.json.encode(model), mtime=0))
