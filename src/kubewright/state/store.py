"""What every store offers: one stack's bytes, written by compare-and-swap, and a lock."""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source

if TYPE_CHECKING:
    from kubewright.state.lock import Lock

_MANAGER_PREFIX = "kubewright/"
_LONGEST_MANAGER = 128
_PLAIN_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?")


class StackId(Struct, frozen=True):
    project: str
    stack: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.project}/{self.stack}"

    @property
    def slug(self) -> str:
        """Fit for an object's name, a label's value and a file's name, and different for every project and stack."""
        names = self.project, self.stack
        if all(map(_PLAIN_NAME.fullmatch, names)):
            return ".".join(names)
        hints = (re.sub("[^a-z0-9]+", "-", name.lower())[:24].strip("-") or "x" for name in names)
        return ".".join([*hints, _short_hash(*names)])

    @property
    def state_name(self) -> str:
        """The name of the Secret that holds state in the cluster, which is the parent of the stack's ApplySet."""
        return f"kubewright-state.{self.slug}"

    @property
    def applyset_id(self) -> str:
        digest = hashlib.sha256(f"{self.state_name}.{self.namespace}.Secret.".encode()).digest()
        return f"applyset-{urlsafe_b64encode(digest).rstrip(b'=').decode()}-v1"

    @property
    def manager(self) -> str:
        return self.manager_for("")

    def manager_for(self, part: str) -> str:
        """A field manager for one part of the stack, such as a Patch."""
        names = self.namespace, self.project, self.stack
        quoted = [quote(name, safe="") for name in names]
        plain = _MANAGER_PREFIX + "/".join(quoted)
        if not part and len(plain) <= _LONGEST_MANAGER:
            return plain
        return _MANAGER_PREFIX + "/".join([*(name[:34] for name in quoted), _short_hash(*names, part)])

    @staticmethod
    def of_manager(manager: str) -> "StackId | None":
        """The stack that a field manager belongs to. For messages only, since very long names come back cut."""
        match manager.split("/"):
            case ["kubewright", namespace, project, stack, *_]:
                return StackId(unquote(project), unquote(stack), unquote(namespace))
        return None


class Stored(Struct, frozen=True):
    data: bytes
    version: str


class StateMoved(KubewrightError):
    """A compare-and-swap lost."""

    def __init__(self, location: str) -> None:
        super().__init__(f"another run changed {location} in the meantime", remedy="Run the command again.")


class Damaged(KubewrightError):
    """A place holds bytes that cannot be read. A write that expects `version` replaces them."""

    def __init__(self, message: str, version: str, remedy: str, source: Source | None = None) -> None:
        super().__init__(message, remedy=remedy, source=source)
        self.version = version


class Slot(Protocol):
    """A place for bytes. `expected` is the version last seen, or None for an empty place; a wrong one is StateMoved."""

    @property
    def location(self) -> str: ...

    async def read(self) -> Stored | None: ...

    async def write(self, data: bytes, expected: str | None) -> str: ...

    async def remove(self, expected: str | None) -> None:
        """Removing from an empty place succeeds, whatever was expected."""


class Store(Slot, Protocol):
    def lock(self, waiting: Callable[[str], None], timeout: float) -> AbstractAsyncContextManager["Lock"]:
        """`waiting` is told of each holder that the run has to wait for."""

    async def is_locked(self) -> bool: ...

    async def unlock(self) -> str | None:
        """Free the lock by force, and tell who held it."""


def _short_hash(*names: str) -> str:
    return hashlib.sha256(msgspec.json.encode(names)).hexdigest()[:12]
