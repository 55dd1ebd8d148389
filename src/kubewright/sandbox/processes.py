"""Detached processes, each of which holds a lock on the file with its id for as long as it lives.

The kernel frees that lock when the process ends, so an id left over from a crash or a reboot, which may belong to
another program by now, is never believed.
"""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

KEPT_VARIABLES = ("PATH", "HOME", "PYTHONPATH", "LD_LIBRARY_PATH")
OPEN_FILES = 10240
"""The most that every version of macOS allows."""


class Process(Struct, frozen=True):
    directory: Path
    name: str

    @property
    def log(self) -> Path:
        return self.directory / f"{self.name}.log"

    @property
    def _pid_file(self) -> Path:
        return self.directory / f"{self.name}.pid"

    def is_running(self) -> bool:
        import fcntl

        try:
            with self._pid_file.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def pid(self) -> int | None:
        while self.is_running():
            if text := self._pid_file.read_text():
                return int(text)
            time.sleep(0.01)  # It has only just started.
        return None

    def start(self, command: Sequence[str]) -> None:
        import fcntl
        import subprocess

        _allow_open_files()
        environment = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        environment["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # etcd 3.4 runs on Arm only when told to.
        # The outer shell ends at once, which leaves the program nobody's child. The inner one becomes the program.
        detach = """sh -c 'echo $$ > "$0"; exec "$@"' "$@" &"""
        for path in self._pid_file, self.log:
            path.touch(mode=0o600)
        with self._pid_file.open("w") as pid_file, self.log.open("w") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            subprocess.run(
                ["/bin/sh", "-c", detach, "sh", self._pid_file, *command],
                cwd=self.directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
                umask=0o077,
                check=True,
            )

    def kill(self) -> None:
        """End the process at once. Nothing is lost, since etcd syncs each write to disk."""
        if pid := self.pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        while self.is_running():
            time.sleep(0.01)


def _allow_open_files() -> None:
    """A shell on macOS allows 256 open files, and the API server keeps a connection to etcd for each kind."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard), hard))
