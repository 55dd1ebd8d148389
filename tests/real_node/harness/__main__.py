"""`python -m real_node.harness COMMAND...` starts the cluster, runs the command beside it, and removes it all."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from kubewright.tools.programs import cache_dir
from real_node.harness import cgroups, packages

NAMESPACES = ["--net", "--mount", "--pid", "--cgroup", "--uts", "--ipc"]
UNSHARE = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc", "--propagation", "private"]


def obstacle():
    """Return why this machine cannot run the node, or None if it can."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.geteuid() != 0:
        return "it needs root, to make namespaces and cgroups"
    if missing := [name for name in ("unshare", "ip", "openssl", "apt-get", "dpkg") if not shutil.which(name)]:
        return f"it needs Debian with {', '.join(missing)} on PATH"
    if missing := cgroups.missing_hierarchies():
        return f"it needs cgroup v1, and these hierarchies are not mounted for writing: {', '.join(missing)}"
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    return f"it cannot make namespaces: {trial.stderr.strip()}" if trial.returncode else None


def main(command):
    if reason := obstacle():
        sys.exit(f"The real node cannot run here: {reason}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    path = os.pathsep.join([*map(str, packages.program_folders()), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(prefix="kubewright-node-") as folder, cgroups.created(Path(folder).name) as enter:
        # Nothing else is inherited, so no proxy setting and no credential reaches the node.
        environment = {
            "PATH": path,
            "HOME": folder,
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "KUBEWRIGHT_CACHE_DIR": str(cache_dir()),
        }
        init = [sys.executable, "-m", "real_node.harness.init", folder, *command]
        return subprocess.call([*UNSHARE, *init], env=environment, preexec_fn=enter)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
