"""Writes generated files without ever overwriting a user's file."""

from collections.abc import Mapping
from pathlib import Path

from kubewright.codegen.model import GENERATED
from kubewright.graph.errors import KubewrightError, Source, raise_all


def write_generated(out: Path, files: Mapping[str, str]) -> None:
    """Write the files. If any would overwrite a file that kubewright did not generate, write none of them."""
    try:
        raise_all([_overwrite_error(out / name) for name in files if not _may_write(out / name)])
        for name, text in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(text.encode())
    except OSError as error:
        raise KubewrightError(f"cannot write: {error.strerror}", source=Source(error.filename or str(out))) from None


def _may_write(path: Path) -> bool:
    if path.is_symlink():
        return False
    try:
        with path.open("rb") as file:
            return GENERATED.encode() in file.readline(200)
    except FileNotFoundError:
        return True


def _overwrite_error(path: Path) -> KubewrightError:
    return KubewrightError(
        "kubewright did not generate this file, and will not overwrite it",
        remedy="Move it, or choose a folder of its own with --out.",
        source=Source(str(path)),
    )
