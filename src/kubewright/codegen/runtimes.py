"""Helpers that the Go and TypeScript emitters share, including writing their SDK into a project."""

import re
from collections.abc import Mapping
from pathlib import Path

from kubewright.codegen import builtin
from kubewright.codegen.files import write_generated
from kubewright.codegen.identifiers import NameAllocator
from kubewright.codegen.model import GENERATED, Kind, Model, Named, Shape
from kubewright.graph.errors import KubewrightError
from kubewright.graph.protocol import SDK_FOLDER

HEADER = f"// {GENERATED}\n\n"

_IMPORT_PATH = re.compile(r"@?\w[\w.~-]*(/\w[\w.~-]*)*", re.ASCII)


def install_sdk(project: Path, language: str, generated: Mapping[str, str]) -> None:
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "runtimes", package.parents[1] / "sdk"
    runtime = (in_wheel if in_wheel.exists() else in_checkout) / language
    files = {path.name: HEADER + path.read_text(encoding="utf-8") for path in runtime.iterdir()}
    write_generated(project / SDK_FOLDER, files | dict(generated))


def sdk_model() -> Model:
    return Model((*builtin.load().packages, *builtin.load(builtin.GKE).packages))


def path_in_sdk(path: str) -> str:
    """Return the folder of a built-in package in the SDK. Kubernetes' packages are under k8s/."""
    return path if path == "gke" else f"k8s/{path}"


def checked_import_path(path: str) -> str:
    if not _IMPORT_PATH.fullmatch(path):
        raise KubewrightError(f"{path!r} is not an import path", remedy="Give one such as example.com/platform/crds.")
    return path


def companion_names(model: Model, suffix: str) -> dict[Named, str]:
    """Return a second name for each shape, made with `suffix`, that does not clash with any shape of its package."""
    names: dict[Named, str] = {}
    for package in model.packages:
        scope = NameAllocator(shape.name for shape in package.shapes)
        names |= {Named(package.path, shape.name): scope.claim(shape.name + suffix) for shape in package.shapes}
    return names


def is_typed_object(kind: Kind | None) -> bool:
    """Return whether this is a Kubernetes object with a fixed apiVersion and kind."""
    return kind is not None and kind.node_type == "object" and kind.kind != ""


def describe(shape: Shape, kind: Kind | None) -> str:
    if kind is None or not kind.kind:
        return shape.doc
    scope = f"It is {'namespaced' if kind.namespaced else 'cluster-wide'}. " if kind.node_type == "object" else ""
    return f"{shape.doc}\n\n{scope}{kind.readiness}"


def printable_lines(text: str) -> list[str]:
    """Split text into lines, with control characters, direction marks and byte order marks replaced by spaces."""
    lines = (
        line if line.isprintable() else "".join(character if character.isprintable() else " " for character in line)
        for line in text.splitlines()
    )
    return "\n".join(line.rstrip() for line in lines).strip().splitlines()
