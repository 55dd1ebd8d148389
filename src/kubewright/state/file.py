"""State in a JSON file."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source
from kubewright.manifest.parser import decode_text
from kubewright.state.lock import Lockable
from kubewright.state.store import Damaged, StackId, StateMoved, Stored


class FileSlot:
    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))
        self._partial = self._path.with_name(f".{self._path.name}.partial")
        """Always the same name, so that the next write clears what a killed one left."""
        self.location = f"file {path}"

    async def read(self) -> Stored | None:
        with self._own_errors("read"):
            return self._load()

    async def write(self, data: bytes, expected: str | None) -> str:
        with self._own_errors("write"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._exclusively():
                found = self._load()
                if (found.version if found else None) != expected:
                    raise StateMoved(self.location)
                self._replace(data)
        return _version(data)

    async def remove(self, expected: str | None) -> None:
        with self._own_errors("remove"):
            if self._path.exists():
                with self._exclusively():
                    if (found := self._load()) and found.version != expected:
                        raise StateMoved(self.location)
                    self._partial.unlink(missing_ok=True)
                    self._path.unlink(missing_ok=True)

    def _load(self) -> Stored | None:
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            return None
        return Stored(data, _version(data))

    def _replace(self, data: bytes) -> None:
        """In one step, by a file that only its owner can read and that is whole on the disk already."""
        self._partial.unlink(missing_ok=True)
        try:
            with open(self._partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(self._partial, self._path)
        finally:
            self._partial.unlink(missing_ok=True)

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """Makes a comparison and its swap one step, and leaves no file behind."""
        if sys.platform == "win32":
            from filelock import FileLock

            with FileLock(f"{self._path}.mutex"):
                yield
        else:
            import fcntl

            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                yield
            finally:
                os.close(folder)

    @contextmanager
    def _own_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = None if verb == "read" else "It is as it was. Mend the cause and run the command again."
            raise KubewrightError(f"cannot {verb} {self.location}: {error.strerror}", remedy=remedy) from None


class _Envelope(Struct):
    project: str
    stack: str
    state: msgspec.Raw


class FileStore(FileSlot, Lockable):
    """Holds JSON, indented in the file and compact when read. `path` is a folder unless it ends in `.json`."""

    def __init__(self, path: Path, stack: StackId) -> None:
        super().__init__(path if path.suffix.lower() == ".json" else path / f"{stack.slug}.json")
        self._stack = stack
        self._lock_slot = FileSlot(self._path.with_name(f"{self._path.name}.lock"))

    async def read(self) -> Stored | None:
        if not (stored := await super().read()):
            return None
        source = Source(str(self._path))
        envelope = _envelope(stored, source)
        if (envelope.project, envelope.stack) != (self._stack.project, self._stack.stack):
            raise KubewrightError(
                f"holds the state of {envelope.project}/{envelope.stack}, not of {self._stack}",
                remedy="Give each stack a file of its own, or name a folder in `state: file:`.",
                source=source,
            )
        return Stored(msgspec.json.format(bytes(envelope.state), indent=-1), stored.version)

    async def write(self, data: bytes, expected: str | None) -> str:
        envelope = msgspec.json.encode(_Envelope(self._stack.project, self._stack.stack, msgspec.Raw(data)))
        return await super().write(msgspec.json.format(envelope) + b"\n", expected)


class AnyStateFile(FileSlot):
    """Reads the state in a file, whichever stack it is of."""

    async def read(self) -> Stored | None:
        stored = await super().read()
        return stored and Stored(bytes(_envelope(stored, Source(str(self._path))).state), stored.version)


def json_files(folder: Path) -> dict[str, AnyStateFile]:
    """The JSON files in a folder, by their names without `.json`."""
    try:
        return {file.stem: AnyStateFile(file) for file in folder.iterdir() if file.suffix == ".json"}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise KubewrightError(f"cannot read folder {folder}: {error.strerror}") from None


def _envelope(stored: Stored, source: Source) -> _Envelope:
    try:
        return msgspec.json.decode(decode_text(stored.data, source.file), type=_Envelope)
    except (msgspec.DecodeError, KubewrightError) as error:
        cause = error.message if isinstance(error, KubewrightError) else error
        remedy = "Restore a copy with `kubewright state import --force`, or choose another place for the state."
        raise Damaged(f"is damaged, or is not a state file: {cause}", stored.version, remedy, source) from None


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
