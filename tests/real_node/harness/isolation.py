"""Hide from the node every part of the machine that a kubelet would change. This runs inside the new namespaces."""

import socket
import subprocess
from pathlib import Path

from real_node.harness import cgroups

NODE_NAME = "node1"
NODE_ADDRESS = "10.200.0.1"
SERVICE_RANGE = "10.96.0.0/16"
# A kubelet insists on setting these. It gets plain files in their place.
TUNABLES = [
    *("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"),
    *("kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"),
]


def isolate(folder):
    socket.sethostname(NODE_NAME)
    _mount_own_cgroups()
    _protect_kernel_settings(folder)
    _cover_machine_files(folder)
    # The tree was made private when the namespace was, so these new peer groups do not reach the machine.
    _run("mount", "--make-rshared", "/")
    _make_network()


def _mount_own_cgroups():
    _run("mount", "-t", "sysfs", "sysfs", "/sys")
    _run("mount", "-o", "remount,bind,ro", "/sys")
    _run("mount", "-t", "tmpfs", "tmpfs", cgroups.ROOT)
    for controllers, path in cgroups.current().items():
        path.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        _run("mount", "-t", "cgroup", "-o", options, "cgroup", path)


def _protect_kernel_settings(folder):
    for name in ("kernel", "vm", "fs"):
        _run("mount", "--bind", f"/proc/sys/{name}", f"/proc/sys/{name}")
        _run("mount", "-o", "remount,bind,ro", f"/proc/sys/{name}")
    for name in TUNABLES:
        _cover_file(folder, f"/proc/sys/{name}", Path("/proc/sys", name).read_text())
    _run("mount", "--bind", "/dev/null", "/dev/kmsg")


def _cover_machine_files(folder):
    _cover_file(folder, "/etc/resolv.conf", "nameserver 127.0.0.1\n")
    _cover_file(folder, "/etc/hosts", f"127.0.0.1 localhost\n{NODE_ADDRESS} {NODE_NAME}\n")
    _run("mount", "-t", "tmpfs", "tmpfs", "/run")
    for name in ("lib", "log"):
        (folder / "var" / name).mkdir(parents=True)
        _run("mount", "--bind", folder / "var" / name, f"/var/{name}")


def _cover_file(folder, path, text):
    cover = folder / "covers" / Path(path).name
    cover.parent.mkdir(exist_ok=True)
    cover.write_text(text)
    _run("mount", "--bind", cover, path)


def _make_network():
    """Both ends of the veth pair stay inside, and there is no default route."""
    _run("ip", "link", "add", "node0", "type", "veth", "peer", "name", "node0-peer")
    _run("ip", "address", "add", f"{NODE_ADDRESS}/24", "dev", "node0")
    for link in ("lo", "node0", "node0-peer"):
        _run("ip", "link", "set", link, "up")
    _run("ip", "route", "add", SERVICE_RANGE, "dev", "node0")


def _run(*command):
    subprocess.run(command, check=True)
