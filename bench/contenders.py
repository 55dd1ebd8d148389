"""How each tool plans, applies and destroys the fleet. None waits for readiness."""

import os
import subprocess
import sys
import time
from pathlib import Path

from bench import direct
from bench.fleet import write_fleet
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.tools import programs
from scripts import dev_programs


class Contender:
    """One tool and one namespace. Each action returns the seconds that it took."""

    has_plan = True

    def __init__(self, kubeconfig: Path, namespace: str, folder: Path) -> None:
        self.kubeconfig, self.namespace, self.folder = kubeconfig, namespace, folder
        self.objects: list[Manifest] = []
        folder.mkdir(parents=True, exist_ok=True)

    def declare(self, objects: list[Manifest]) -> None:
        self.objects = objects
        write_fleet(objects, self.folder)

    def plan(self, *, pending: bool = False) -> float:
        """Run a plan. Fail if it finds changes when none are `pending`, or finds none when some are."""
        raise NotImplementedError

    def up(self) -> float:
        raise NotImplementedError

    def destroy(self) -> float:
        raise NotImplementedError

    def deploy_chart(self, chart: Path, values: list[str]) -> float:
        """Install or upgrade a chart without its hooks. `values` are --values options."""
        raise NotImplementedError

    def run(self, *command: str | Path, code: int = 0) -> float:
        started = time.perf_counter()
        self.output(*command, code=code)
        return time.perf_counter() - started

    def output(self, *command: str | Path, code: int = 0) -> str:
        # The caches are shared between namespaces, so that the warm-up fills them for the timed steps.
        shared = self.folder.parent
        environment = os.environ | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBE_CONFIG_PATH": str(self.kubeconfig),
            "KUBECACHEDIR": str(shared / "kube-cache"),
            "XDG_STATE_HOME": str(shared / "state"),
            "CHECKPOINT_DISABLE": "1",
        }
        result = subprocess.run(command, cwd=self.folder, env=environment, input="", capture_output=True, text=True)
        if result.returncode != code:
            command_line = " ".join(map(str, command))
            raise KubewrightError(f"`{command_line}` exited {result.returncode}, not {code}:\n{result.stderr[-2000:]}")
        return result.stdout


class Kubewright(Contender):
    def _run(self, *arguments: str, code: int = 0) -> float:
        program = Path(sys.executable).with_name("kubewright")
        return self.run(program, *arguments, "--project", self.namespace, "-n", self.namespace, code=code)

    def plan(self, *, pending: bool = False) -> float:
        return self._run("plan", "-f", "fleet.yaml", "--detailed-exitcode", code=2 if pending else 0)

    def up(self) -> float:
        return self._run("up", "-f", "fleet.yaml", "--yes", "--no-wait")

    def destroy(self) -> float:
        return self._run("destroy", "--yes", "--no-wait")

    def deploy_chart(self, chart: Path, values: list[str]) -> float:
        return self._run("up", f"--chart={chart}", *values, "--yes", "--no-wait", "--no-hooks")


class Kubectl(Contender):
    def plan(self, *, pending: bool = False) -> float:
        return self.run(
            dev_programs.find("kubectl"), "diff", "--server-side", "-f", "fleet.yaml", code=1 if pending else 0
        )

    def up(self) -> float:
        return self.run(dev_programs.find("kubectl"), "apply", "--server-side", "-f", "fleet.yaml")

    def destroy(self) -> float:
        return self.run(dev_programs.find("kubectl"), "delete", "--wait=false", "-f", "fleet.yaml")


class Helm(Contender):
    has_plan = False

    def up(self) -> float:
        return self.run(programs.find("helm"), "upgrade", "--install", "fleet", "./chart", "-n", self.namespace)

    def destroy(self) -> float:
        return self.run(programs.find("helm"), "uninstall", "fleet", "-n", self.namespace)

    def deploy_chart(self, chart: Path, values: list[str]) -> float:
        upgrade = programs.find("helm"), "upgrade", "--install", self.namespace, chart
        return self.run(*upgrade, *values, "-n", self.namespace, "--no-hooks")


class Terraform(Contender):
    def declare(self, objects: list[Manifest]) -> None:
        super().declare(objects)
        plugins = dev_programs.terraform_plugins()
        self.run(dev_programs.find("terraform"), "init", f"-plugin-dir={plugins}")

    def plan(self, *, pending: bool = False) -> float:
        return self.run(dev_programs.find("terraform"), "plan", "-detailed-exitcode", code=2 if pending else 0)

    def up(self) -> float:
        return self.run(dev_programs.find("terraform"), "apply", "-auto-approve")

    def destroy(self) -> float:
        return self.run(dev_programs.find("terraform"), "destroy", "-auto-approve")


class Floor(Contender):
    """The fastest possible client. A warm process lists each kind, then dry-runs and applies each change."""

    def __init__(self, kubeconfig: Path, namespace: str, folder: Path) -> None:
        super().__init__(kubeconfig, namespace, folder)
        self._applied: list[Manifest] = []

    def _send(self, *waves: list[direct.ApiCall]) -> float:
        return direct.send(self.kubeconfig, direct.lists(self.namespace), *waves)[0]

    def plan(self, *, pending: bool = False) -> float:
        return self._send()

    def up(self) -> float:
        changes = [
            manifest for index, manifest in enumerate(self.objects) if [manifest] != self._applied[index : index + 1]
        ]
        self._applied = self.objects
        return self._send(direct.applies(changes, "&dryRun=All"), direct.applies(changes))

    def destroy(self) -> float:
        return self._send(direct.deletes(self.objects))


CONTENDERS: dict[str, type[Contender]] = {
    "kubewright": Kubewright,
    "kubectl": Kubectl,
    "helm": Helm,
    "terraform": Terraform,
    "floor": Floor,
}
