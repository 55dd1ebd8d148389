"""A child of the current cgroup in each v1 hierarchy, so that the limits on the caller also hold for the node."""

import os
from contextlib import contextmanager
from pathlib import Path

from support.waiting import eventually

ROOT = Path("/sys/fs/cgroup")
HIERARCHIES = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd")


def current():
    """Map each hierarchy's controllers, as they are mounted together, to the folder of this process's cgroup."""
    entries = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        controllers: ROOT / controllers.removeprefix("name=") / path.lstrip("/")
        for _, controllers, path in entries
        if controllers
    }


def missing_hierarchies():
    writable = [controllers for controllers, folder in current().items() if os.access(folder, os.W_OK)]
    names = {name for controllers in writable for name in controllers.removeprefix("name=").split(",")}
    return [name for name in HIERARCHIES if name not in names]


@contextmanager
def created(name):
    """Yield a function that moves the calling process into the new cgroups."""
    folders = []

    def enter():
        for folder in folders:
            (folder / "cgroup.procs").write_text(str(os.getpid()))

    try:
        for parent in current().values():
            (parent / name).mkdir()
            folders.append(parent / name)
            _inherit_cpuset(parent / name)
        yield enter
    finally:
        for folder in folders:
            _remove(folder)


def _inherit_cpuset(folder):
    for setting in ("cpuset.cpus", "cpuset.mems"):
        if (folder / setting).exists():
            (folder / setting).write_text((folder.parent / setting).read_text())


def _remove(folder):
    for path, _, _ in os.walk(folder, topdown=False):
        eventually(lambda path=path: not Path(path, "tasks").read_text())
        os.rmdir(path)
