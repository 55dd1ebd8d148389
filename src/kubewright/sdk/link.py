"""What `kubewright sdk` leaves in the site-packages of a project's environment."""

from pathlib import Path

LINK_FOLDER = "kubewright-sdk"
"""It holds a link to the package `kubewright`, and a .pth file puts it on the module search path."""
ENGINE_FILE = "engine-python.txt"


def engine_python() -> Path | None:
    """Return the Python that has the engine's libraries if this package was imported by a link, and otherwise None."""
    folder = Path(__file__).parents[2]
    return Path((folder / ENGINE_FILE).read_text(encoding="utf-8")) if folder.name == LINK_FOLDER else None
