"""Loads and saves the shipped model of the built-in APIs, so that types can be emitted without a cluster."""

import gzip
from pathlib import Path

import msgspec

from kubewright.codegen.model import Model

KUBERNETES = Path(__file__).with_name("builtin.json.gz")
GKE = Path(__file__).with_name("gke.json.gz")
"""This model has one package, `gke`, which refers to no other."""


def load(file: Path = KUBERNETES) -> Model:
    return msgspec.json.decode(gzip.decompress(file.read_bytes()), type=Model)


def save(model: Model, file: Path = KUBERNETES) -> None:
    file.write_bytes(gzip.compress(msgspec.json.encode(model), mtime=0))
