"""A namespace that other tools fill, for a stack to take over."""

import json
import shutil

from kubewright.manifest.serializer import to_yaml_all
from kubewright.tools import programs
from scripts import dev_programs
from support.charts import write_chart
from support.commands import run
from support.languages import tool
from support.programs import mypy
from support.stacks import ManifestStack

_KINDS = "deploy,sts,ds,job,cronjob,rs,controllerrevision,svc,sa,cm,secret,pvc,hpa,pdb,ingress,netpol,role,rolebinding"


class Origin(ManifestStack):
    def __init__(self, kw, kubectl, kubeconfig, namespace, folder):
        super().__init__(kw, kubectl, folder, namespace)
        self.kubeconfig, self.helm_program = kubeconfig, programs.find("helm")

    def tool(self, program, *args, code=0):
        home = self.folder / ".tools"
        env = dict.fromkeys(("HELM_CONFIG_HOME", "HELM_CACHE_HOME", "KUBECACHEDIR"), home)
        env["KUBE_CONFIG_PATH"] = self.kubeconfig
        return run([program, *args], self.kubeconfig, cwd=self.folder, env=env, code=code).stdout

    def helm(self, *args, code=0):
        return self.tool(self.helm_program, *args, "-n", self.namespace, code=code)

    def terraform(self, *args):
        return self.tool(dev_programs.find("terraform"), *args)

    def by_kubectl(self, objects, *verb):
        self.kubectl(*verb or ["apply"], "-f", "-", input=to_yaml_all(objects))

    def by_helm(self, objects, more=None, program="helm"):
        self.helm_program = dev_programs.find(program)
        write_chart(self.folder / "chart", {"all.yaml": to_yaml_all(objects), **(more or {})})
        self.helm("install", "shop", "./chart")

    def by_terraform(self, objects, more=None):
        """`more` is further configuration. The provider comes from a folder, so no registry is asked."""
        placed = [item | {"metadata": item["metadata"] | {"namespace": self.namespace}} for item in objects]
        names = [item["metadata"]["name"] for item in objects]
        resources = {
            name if names.count(name) == 1 else f"{item['kind']}-{name}": {"manifest": item}
            for name, item in zip(names, placed, strict=True)
        }
        text = json.dumps({"resource": {"kubernetes_manifest": resources}})
        (self.folder / "main.tf.json").write_text(text.replace("${", "$${"))
        (self.folder / "more.tf").write_text(more or "")
        plugins = dev_programs.terraform_plugins()
        self.terraform("init", f"-plugin-dir={plugins}")
        self.terraform("apply", "-auto-approve")

    def identities(self):
        """The UID of everything, with the Pod template of what has one. A rollout adds a ReplicaSet or a revision."""
        items = json.loads(self.kubectl("get", _KINDS, "-o", "json"))["items"]
        return {
            f"{item['kind']}/{name}": (item["metadata"]["uid"], item.get("spec", {}).get("template"))
            for item in items
            if not (name := item["metadata"]["name"]).startswith(("kubewright-", "sh.helm.", "kube-root", "default"))
        }

    def settled(self):
        """The identities, once the controllers have made what they make."""
        self.kubectl("rollout", "status", "deploy,sts,ds", "--timeout=120s")
        return self.identities()

    def imported(self, *sources, lang="yaml", out=None, **options):
        """The new project's folder."""
        out = self.folder / (out or lang)
        self.last = self.kw("import", *sources, "--lang", lang, "--out", out, cwd=self.folder, **options)
        return out

    def adoptions(self, project, **options):
        """Asserts that the plan holds nothing else, and gives each one's changed paths by `Kind/name`."""
        changes = self.kw("plan", "-C", project, "--adopt", "--json", **options).json["changes"]
        assert [change for change in changes if change["action"] != "adopt" or "unchecked" in change] == []
        return {f"{change['kind']}/{change['name']}": [field["path"] for field in change["diff"]] for change in changes}

    def adopt(self, project):
        self.kw("up", "-C", project, "--adopt", "--yes", "--timeout", "60s")
        self.kw("plan", "-C", project, "--detailed-exitcode")


def written(project):
    """All the text that an import wrote, less the SDK."""
    return "".join(path.read_text(encoding="utf-8") for path in sorted(project.iterdir()) if path.is_file())


def in_workspace(workspace, language, project):
    """A copy that shares the workspace's SDK, builds and compiler. Python is type-checked here, the others by a run."""
    if language == "yaml":
        return project
    if language == "python":
        assert mypy(project, "__main__.py") == []
        return project
    if language == "go":
        assert tool("gofmt", "-d", "main.go", cwd=project).stdout == ""
    own = [path for path in project.iterdir() if path.suffix in (".go", ".ts", ".yaml")]
    copy = workspace.program(language, {})
    for path in own:
        shutil.copy(path, copy)
    return copy


def rendered(kw, project):
    """By `Kind/name`."""
    objects = kw("render", "-C", project, "--json").json["items"]
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}
