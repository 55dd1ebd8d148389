"""Importing a workload whose whole list of containers Pulumi has encrypted."""

import json

from support.moving import written
from support.stacks import deployment, thing

from kubewright.api import Stack

SEALED = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": "v1:AAAA"}


def test_only_what_can_be_secret_is_hidden_and_drift_still_shows(stack, kw, monkeypatch):
    env = [{"name": "TOKEN", "value": "only-in-the-pod"}, {"name": "PASSWORD", "value": "also-in-a-secret"}]
    web = deployment("web", spec={"replicas": 0}, env=env, workingDir="/srv")
    secret = thing("v1", "Secret", "db", stringData={"password": "also-in-a-secret"})
    for manifest in (web, secret):
        stack.kubectl("apply", "--server-side", "--field-manager=pulumi-kubernetes", "-f", "-", input=manifest)
    web["spec"]["template"]["spec"]["containers"] = SEALED

    def resource(type_, inputs, **options):
        name = inputs["metadata"]["name"]
        identity = {"urn": f"urn:pulumi:prod::shop::{type_}::{name}", "id": f"{stack.namespace}/{name}"}
        return {"type": type_, "custom": True, "inputs": inputs, **identity, **options}

    resources = [
        resource("kubernetes:apps/v1:Deployment", web, ignoreChanges=["spec.replicas", "*"]),
        resource("kubernetes:core/v1:Secret", secret | {"stringData": SEALED}),
    ]
    (stack.folder / "stack.json").write_text(json.dumps({"deployment": {"resources": resources}}))
    said = kw("import", "--pulumi", "stack.json", "--lang", "python", "--out", "shop", cwd=stack.folder).stderr
    text = written(stack.folder / "shop")
    assert all(word in text for word in ("nginx:1", "/srv", '{"app": "web"}', 'ignore_changes=["spec.replicas"]'))
    assert not any(word in text + said for word in ("only-in-the-pod", "also-in-a-secret", "object: deployment"))
    assert (
        "without ignoreChanges *" in said and said.count("left out") == said.count("KUBEWRIGHT_SECRET_WEB_TOKEN") == 1
    )

    imported = Stack(stack.folder / "shop", kubeconfig=stack.kubeconfig)
    monkeypatch.setenv("KUBEWRIGHT_SECRET_WEB_TOKEN", "only-in-the-pod")
    assert [change.diff for change in imported.plan(adopt=True).changes] == [(), ()]
    stack.kubectl("set", "env", "deployment/web", "TOKEN=drifted", "PASSWORD=drifted")
    stack.kubectl("set", "image", "deployment/web", "app=nginx:9")
    assert sorted(len(change.diff) for change in imported.plan(adopt=True).changes) == [0, 3]
