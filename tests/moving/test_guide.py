"""The commands of docs/how-to/moving-in.md, against what each real tool made. Files stand in for Pulumi."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.charts import hook
from support.moving import rendered, written
from support.stacks import config_map, deployment, service, thing

GUIDE = Path(__file__).parents[2] / "docs/how-to/moving-in.md"
CANARY = "canary-90d3c5be"
SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}


def follow(origin, heading, block=0):
    section = GUIDE.read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2]
    printed = []
    for line in re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[block].splitlines():
        command, _, file = line.replace("-n shop", f"-n {origin.namespace}").partition(" > ")
        program, *args = shlex.split(command)
        if program == "kubewright":
            printed.append(origin.kw(*args, cwd=origin.folder).stdout)
        elif program != "pulumi":
            output = getattr(origin, program)(*args)
            if file:
                (origin.folder / file).write_text(output, encoding="utf-8")
    return printed


@pytest.mark.parametrize("block", [0, 1])
def test_from_kubectl(origin, block):
    objects = [deployment("web"), thing("v1", "Secret", "db", stringData={"password": CANARY})]
    origin.write(*objects).by_kubectl(objects)
    before = origin.settled()
    follow(origin, "From kubectl", block)
    assert origin.identities() == before
    assert origin.actions() == {}
    if block:
        assert follow(origin, "Secrets")[0] == f"{CANARY}\n"
        origin.kw("plan", "-C", origin.folder / "shop", "--detailed-exitcode", env={"DB_PASSWORD": CANARY})


@pytest.mark.parametrize("block", [0, 1])
def test_from_helm(origin, block):
    password = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: {{ randAlpha 20 }} }\n"
    origin.by_helm([deployment("web")], {"db.yaml": password, "hook.yaml": hook("seed", "pre-install")})
    before, data = origin.settled(), origin.live("secret/db")["data"]
    follow(origin, "From Helm", block)
    origin.helm("uninstall", "shop", code=1)
    assert (origin.identities(), origin.live("secret/db")["data"]) == (before, data)
    assert origin.kw("status", "--project", "shop", "-n", origin.namespace).stdout.count("web") == 1


def test_from_terraform(origin):
    typed = f"""
        resource "kubernetes_config_map_v1" "settings" {{
          metadata {{
            name      = "settings"
            namespace = "{origin.namespace}"
          }}
          data = {{ mode = "fast", pin = sensitive("{CANARY}") }}
        }}
        resource "terraform_data" "other" {{}}
    """
    origin.by_terraform([deployment("web", spec={"replicas": "2"}, env=[{"name": "N", "value": 1}])], typed)
    before = origin.settled()
    follow(origin, "From Terraform")
    assert CANARY not in written(origin.folder / "shop")
    origin.terraform("destroy", "-auto-approve")
    assert origin.identities() == before
    managers = json.loads(origin.kubectl("get", "cm/settings", "-o", "json", "--show-managed-fields"))["metadata"]
    assert [entry["manager"] for entry in managers["managedFields"]] == [f"kubewright/{origin.namespace}/shop/default"]


def pulumi_resource(type_, name, id_, inputs, **more):
    urn = f"urn:pulumi:prod::shop::{type_}::{name}"
    return {"urn": urn, "type": type_, "custom": True, "id": id_, "inputs": inputs, **more}


def write_export(origin, *resources):
    stack = {"urn": "urn:pulumi:prod::shop::pulumi:pulumi:Stack::shop-prod", "type": "pulumi:pulumi:Stack"}
    provider = pulumi_resource("pulumi:providers:kubernetes", "default", "0b1c", {})
    export = {"version": 3, "deployment": {"manifest": {}, "resources": [stack, provider, *resources]}}
    (origin.folder / "stack.json").write_text(json.dumps(export))


def test_from_pulumi(origin, monkeypatch):
    def web(token):
        return deployment("web-5f8a1c2d", env=[{"name": "MODE", "value": "fast"}, {"name": "TOKEN", "value": token}])

    named = {"annotations": {"pulumi.com/autonamed": "true"}, "labels": {"app.kubernetes.io/managed-by": "pulumi"}}
    front = service("front-0c9d8e7f", named)
    origin.by_kubectl([web(CANARY), front], "apply", "--server-side", "--field-manager=pulumi-kubernetes-1a2b3c4d")
    origin.by_helm([config_map("of-the-release", word=f"{CANARY}-2")])
    origin.helm("upgrade", "shop", "./chart", "--set", f"word={CANARY}-2")
    before, place, sealed = origin.settled(), origin.namespace, SECRET | {"ciphertext": "v1:AAAA"}
    write_export(
        origin,
        pulumi_resource("kubernetes:apps/v1:Deployment", "web", f"{place}/web-5f8a1c2d", web(sealed)),
        pulumi_resource("kubernetes:core/v1:Service", "front", f"{place}/front-0c9d8e7f", front, protect=True),
        pulumi_resource("kubernetes:helm.sh/v3:Release", "shop", f"{place}/shop", {"values": {"word": sealed}}),
    )
    monkeypatch.setenv("KUBEWRIGHT_SECRET_WEB_5_F8_A1_C2_D_TOKEN", CANARY)
    follow(origin, "From Pulumi", block=1)
    text = written(origin.folder / "shop")
    assert "fast" in text and CANARY not in text and "pulumi" not in text
    assert origin.identities() == before
    assert "protect" in origin.destroy(code=1).stderr


def test_a_file_that_is_enough_needs_no_cluster(origin):
    inputs = config_map("x", pin=SECRET | {"plaintext": '"1234"'}, mode="fast") | {"metadata": {}, "__defaults": []}
    write_export(
        origin,
        pulumi_resource("kubernetes:core/v1:ConfigMap", "settings", "shop/settings-1f2e3d4c", inputs),
        pulumi_resource("kubernetes:core/v1:ConfigMapPatch", "dns", "kube-system/coredns", {}),
        pulumi_resource("kubernetes:core/v1:Service", "read", "default/kubernetes", {}, external=True),
        pulumi_resource("aws:s3/bucket:Bucket", "uploads", "uploads-1", {}),
    )
    project = origin.imported("--pulumi", "stack.json", env={"KUBECONFIG": "none"})
    assert origin.last.stderr.count("is left out") == 2
    assert list(rendered(origin.kw, project)) == ["ConfigMap/settings-1f2e3d4c"]
    assert "1234" not in written(project) and "mode: fast" in written(project)


def test_a_kubernetes_manifest_needs_no_cluster(origin):
    manifest = service("web", {"namespace": "shop"}, ports=[{"port": 80, "targetPort": 8080}])
    sent = service("web", {"namespace": "shop"}, ports=[{"port": 80, "targetPort": "8080"}], type="ClusterIP")
    instance = {"attributes": {"manifest": {"value": manifest}, "object": {"value": sent}}}
    resource = {"mode": "managed", "type": "kubernetes_manifest", "name": "web", "instances": [instance]}
    state = json.dumps({"version": 4, "resources": [resource]})
    project = origin.imported("--terraform", "-", input=state, env={"KUBECONFIG": "none"})
    assert rendered(origin.kw, project) == {"Service/web": manifest}


@pytest.mark.parametrize("option", ["--pulumi", "--terraform"])
def test_another_file_is_refused_by_name(origin, option):
    for text in ("<html>", '{"version": 3, "modules": []}', "[" * 100_000):
        (origin.folder / "state.json").write_text(text)
        origin.imported(option, "state.json", code=1)
        assert origin.last.stderr.startswith("error: state.json: it is not the output of")
