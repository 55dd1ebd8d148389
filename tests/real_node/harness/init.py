"""The first process in the namespaces. When it ends, the kernel ends all the others and drops every mount."""

import os
import subprocess
import sys
import time
from pathlib import Path

from real_node.harness import daemons, images, packages
from real_node.harness.isolation import NODE_NAME, isolate

PATIENCE_SECONDS = 300


def start(folder, wave, *checks):
    """Start these daemons, and wait until each kubectl command in `checks` succeeds."""
    processes = {}
    for name, flags in wave.items():
        with (folder / f"{name}.log").open("w") as log:
            processes[name] = subprocess.Popen([name, *flags], cwd=folder, stdout=log, stderr=log)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for check in checks:
        while (answer := subprocess.run(["kubectl", *check.split()], capture_output=True, text=True)).returncode:
            for name, process in processes.items():
                if process.poll() is not None:
                    sys.exit(f"The real node's {name} ended:\n{(folder / f'{name}.log').read_text()[-2000:]}")
            if time.monotonic() > deadline:
                sys.exit(f"The real node is not ready after {PATIENCE_SECONDS} s: {answer.stderr}")
            time.sleep(1)


def run_and_reap(command):
    """Return the command's exit code. Meanwhile collect the orphans that the kernel hands to the first process."""
    child = os.posix_spawnp(command[0], command, os.environ)
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def main(folder, command):
    if os.getpid() != 1:
        sys.exit("This changes mounts, so it runs only inside its own namespaces: use `make test-node`.")
    isolate(folder)
    daemons.configure(folder)
    packages.write_iptables_wrappers(folder / "bin")
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["KUBECONFIG"] = os.environ["KUBEWRIGHT_TEST_KUBECONFIG"] = str(folder / "kubeconfig")
    os.environ["KUBEWRIGHT_TEST_NODE"] = str(folder)
    start(folder, daemons.FIRST_WAVE, "get --raw /readyz")
    images.push_all()
    start(folder, daemons.SECOND_WAVE, f"wait node/{NODE_NAME} --for=condition=Ready", "get serviceaccount default")
    return run_and_reap(command)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
