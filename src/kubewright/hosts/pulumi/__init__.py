"""Runs a program that is written with Pulumi's SDK, by serving the protocol that such a program speaks."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from kubewright.contracts.dialogue import Dialogue
from kubewright.graph.errors import KubewrightError
from kubewright.project.files import Project


@contextmanager
def run(project: Project, read_secret: Callable[[str], str]) -> Iterator[Dialogue]:
    if not all(map(find_spec, ("grpc", "google", "google.protobuf", "psutil"))):
        raise KubewrightError(
            "this program uses Pulumi's SDK, and the libraries for its protocol are not installed",
            remedy="In a clone of kubewright, run: pip install '.[pulumi]'",
        )
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Else gRPC prints a line when a program with transforms ends.
    from kubewright.hosts.pulumi.host import Host

    # Only this user can enter the folder, and so reach the socket in it.
    with TemporaryDirectory(prefix="kubewright-") as folder:
        yield Host(project, read_secret, Path(folder)).run
