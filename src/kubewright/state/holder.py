"""Who holds a lock."""

import getpass
import os
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct


class Holder(Struct, frozen=True):
    run: str = ""
    """Random, so that it tells every two runs apart."""
    who: str = "an unknown holder"
    pid: int = 0
    machine: str = ""
    """Equal only where process ids mean the same; empty where that cannot be told."""
    since: str = ""
    renewed: str = ""

    @staticmethod
    def this_run() -> "Holder":
        return Holder(os.urandom(8).hex(), f"{user_name()}@{socket.gethostname()}", os.getpid(), _machine(), _now())

    @staticmethod
    def decode(data: bytes) -> "Holder":
        """A record that cannot be read still counts as a lock, and expires like any other."""
        try:
            return msgspec.json.decode(data, type=Holder)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return Holder()

    def renewal(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(self, renewed=_now()))

    def is_known_dead(self) -> bool:
        if not self.machine or self.machine != _machine():
            return False
        try:
            os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False

    def __str__(self) -> str:
        return f"{self.who} (process {self.pid}, since {self.since[:19]}Z)" if self.run else self.who


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user need not have a name.
        return "unknown"


def _machine() -> str:
    """Host names repeat, and containers on one host number their processes apart."""
    if sys.platform == "darwin":
        import uuid

        return f"{socket.gethostname()}/{uuid.getnode():x}"
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""
