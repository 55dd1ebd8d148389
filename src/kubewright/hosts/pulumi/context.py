"""What both runs of a program share: its settings, its pins and its files."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kubewright.graph.config import readings
from kubewright.graph.errors import Source
from kubewright.hosts.paths import display_path
from kubewright.hosts.pulumi.messages import Message
from kubewright.manifest.serializer import to_json
from kubewright.project.files import Project
from kubewright.project.pulumi_pins import read_pins

_LIBRARIES = {"site-packages", "node_modules"}


class ProgramContext:
    def __init__(self, project: Project, read_secret: Callable[[str], str], private_folder: Path) -> None:
        self.project, self.read_secret, self.private_folder = project, read_secret, private_folder
        self.pins = read_pins(project.directory, project.stack)
        self.directory = project.invocation().directory
        plain = {self._key(name): _as_text(setting) for name, setting in project.config.items()}
        self.secrets = {self._key(name): read_secret(name) for name in project.secrets}
        self.config = plain | self.secrets
        self.default_provider = {key.removeprefix("kubernetes:"): text for key, text in plain.items()}

    def store_asset(self, text: str) -> str:
        """Put an asset's text in a file, and return its path."""
        path = self.private_folder / f"asset-{sha256(text.encode()).hexdigest()[:16]}"
        path.write_text(text, encoding="utf-8")
        return str(path)

    def source_of(self, request: Message) -> Source | None:
        """The innermost line of the project's own files. An SDK's guess at the user's line may be in a library."""
        for position in (request.position, *(frame.position for frame in request.trace.frames)):
            file = display_path(url2pathname(urlsplit(position.uri).path), self.directory)
            if position.uri and not Path(file).is_absolute() and _LIBRARIES.isdisjoint(file.split("/")):
                return Source(file, position.line or None)
        return None

    def _key(self, name: str) -> str:
        return name if ":" in name else f"{self.project.name}:{name}"


def _as_text(setting: object) -> str:
    """Pulumi's SDKs take every setting as text, and a structure as JSON."""
    first, *others = readings(setting)
    if isinstance(first, dict | list):
        return to_json(first).decode()
    return next((text for text in (first, *others) if isinstance(text, str)), to_json(first).decode())
