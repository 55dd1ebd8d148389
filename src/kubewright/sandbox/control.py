"""Starting, inspecting and removing sandboxes."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.commands import process_names
from kubewright.sandbox.processes import Process
from kubewright.sandbox.settings import SETTINGS_FILE, USE_KIND, SandboxOptions, SandboxSettings


class Sandbox(Struct, frozen=True):
    """One cluster, all of whose files are in `directory`."""

    directory: Path

    @staticmethod
    def named(name: str) -> "Sandbox":
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", name):
            raise KubewrightError(
                f"{name!r} cannot name a sandbox", remedy="Use up to 63 lower-case letters, digits and hyphens."
            )
        if sys.platform == "win32":
            raise KubewrightError("the sandbox does not run on Windows", remedy=f"Run kubewright in WSL. {USE_KIND}")
        return Sandbox(_home() / name)

    @property
    def kubeconfig(self) -> Path:
        return self.directory / "kubeconfig"

    @property
    def settings(self) -> SandboxSettings | None:
        return SandboxSettings.load(self.directory)

    @property
    def options(self) -> SandboxOptions:
        return settings.options if (settings := self.settings) else SandboxOptions()

    @property
    def _started(self) -> Path:
        """This file is absent while processes start, so that another run does not mistake the cluster for ready."""
        return self.directory / "started"

    def processes(self) -> list[Process]:
        return [Process(self.directory, name) for name in process_names(self.options)]

    def is_running(self) -> bool:
        return self._started.exists() and all(process.is_running() for process in self.processes())

    def up(self, options: SandboxOptions | None = None) -> Path:
        """Start what is not running and return the kubeconfig. Without `options`, the last ones are kept."""
        if not self._runs_with(options):
            with self._locked():
                if not self._runs_with(options):
                    self._start(options)
        return self.kubeconfig

    def kill(self, *names: str) -> None:
        """End the named processes, or all. The cluster's objects stay, and `up` starts the processes again."""
        for process in reversed(self.processes()):
            if not names or process.name in names:
                process.kill()

    def down(self) -> bool:
        """End the processes and delete the cluster. Returns whether there was one."""
        if not (self.directory / SETTINGS_FILE).exists():
            return False
        with self._locked():
            self.kill()
            if self.directory.exists():
                shutil.rmtree(self.directory)
        return True

    def _runs_with(self, options: SandboxOptions | None) -> bool:
        settings = self.settings
        return settings is not None and options in (None, settings.options) and self.is_running()

    def _start(self, options: SandboxOptions | None) -> None:
        from kubewright.sandbox.startup import start

        self._prepare_directory()
        self._started.unlink(missing_ok=True)
        options = options or self.options
        if self.settings is None or options != self.options:
            self.kill()
        try:
            start(self.directory, options)
        except KubewrightError:
            self.kill()
            raise
        self._started.touch(mode=0o600)

    def _prepare_directory(self) -> None:
        marker = self.directory / SETTINGS_FILE
        self.directory.mkdir(mode=0o700, exist_ok=True)
        if not marker.exists() and any(self.directory.iterdir()):
            raise KubewrightError(f"{self.directory} holds files and is not a sandbox", remedy="Choose another name.")
        self.directory.chmod(0o700)
        marker.touch(mode=0o600)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            self.directory.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.directory}.lock", mode=0o600):
                yield
        except OSError as error:
            raise KubewrightError(
                f"cannot use the sandbox's folder: {error}",
                remedy="Set KUBEWRIGHT_SANDBOX_DIR to a folder that you can write to.",
            ) from error


def ensure(name: str = "default") -> Path:
    """Start the named sandbox unless it is running, and return its kubeconfig."""
    sandbox = Sandbox.named(name)
    if not sandbox.is_running():
        print("Starting the sandbox: a real control plane whose node runs no containers.", file=sys.stderr)
    return sandbox.up()


def _home() -> Path:
    if chosen := os.environ.get("KUBEWRIGHT_SANDBOX_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_state_path

    return user_state_path("kubewright", appauthor=False) / "sandboxes"
