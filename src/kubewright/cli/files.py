"""Writing a file that the user named."""

from pathlib import Path

from kubewright.graph.errors import KubewrightError


def write_file(path: Path, data: bytes, *, replace: bool) -> None:
    try:
        with path.open("wb" if replace else "xb") as file:
            file.write(data)
    except FileExistsError:
        raise KubewrightError(f"{path} exists already", remedy="Pass --force to replace it.") from None
    except OSError as error:
        raise KubewrightError(f"cannot write {path}: {error.strerror}") from None
