"""The node's programs. Debian's are unpacked into the cache and not installed, so that no service starts."""

import subprocess
import sys
import tempfile
from pathlib import Path

from kubewright.tools import programs
from kubewright.tools.catalog import ETCD, KUBERNETES_SERVER
from scripts import dev_programs

DEBIAN_PACKAGES = [
    *("containerd", "runc", "containernetworking-plugins", "docker-registry", "busybox-static"),
    *("iptables", "libxtables12", "libnftnl11", "libmnl0", "libnetfilter-conntrack3", "libnfnetlink0"),
]


def debian_root():
    root = programs.cache_dir() / "real-node"
    if not root.exists():
        print("Fetching containerd and its companions from Debian (only once)...", file=sys.stderr)
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as folder:
            if subprocess.call(["apt-get", "-qq", "download", *DEBIAN_PACKAGES], cwd=folder):
                sys.exit("The real node cannot run here: apt-get could not download its programs. Try apt-get update.")
            for package in Path(folder).glob("*.deb"):
                subprocess.run(["dpkg", "-x", package, f"{folder}/root"], check=True)
            Path(folder, "root").rename(root)
    return root


def program_folders():
    """Fetch everything now, since no network can be reached from inside the namespaces."""
    fetched = [
        programs.install(KUBERNETES_SERVER) / "bin",
        programs.install(ETCD) / "bin",
        dev_programs.find("kubectl").parent,
    ]
    return [debian_root() / "usr/bin", debian_root() / "usr/sbin", *fetched]


def write_iptables_wrappers(folder):
    """iptables is not installed, so it has to be told where its libraries are."""
    libraries = next(debian_root().glob("usr/lib/*/xtables")).parent
    program = debian_root() / "usr/sbin/xtables-nft-multi"
    folder.mkdir()
    for name in (family + suffix for family in ("iptables", "ip6tables") for suffix in ("", "-save", "-restore")):
        variables = f"LD_LIBRARY_PATH='{libraries}' XTABLES_LIBDIR='{libraries}/xtables'"
        (folder / name).write_text(f"#!/bin/sh\n{variables} exec '{program}' {name} \"$@\"\n")
        (folder / name).chmod(0o755)
