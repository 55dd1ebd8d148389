"""Touching only what is ours, losing no data unasked, and showing no secret."""

from base64 import b64encode

from support.stacks import claim, config_map, deployment, pod_template, thing, widgets
from support.waiting import eventually


def test_an_existing_object_stops_the_plan_and_its_stack_is_named(stack):
    stack.kubectl("create", "configmap", "manual")
    assert "--adopt" in stack.write(config_map("manual")).plan(code=1).stderr
    stack.write(config_map("a")).up()
    assert "belongs to the stack shop/default" in stack.sibling("other").write(config_map("a")).plan(code=1).stderr


def test_an_object_that_someone_made_again_is_not_deleted(stack):
    stack.write(config_map("a")).up()
    stack.kubectl("delete", "configmap/a")
    stack.kubectl("create", "configmap", "a")
    stack.destroy()
    assert stack.live("configmap/a")


def test_a_namespace_that_was_there_is_used_and_never_deleted(stack):
    stack = stack.sibling(stack.namespace, "default")
    declared = thing("v1", "Namespace", stack.project, {"labels": {"team": "shop"}})
    stack.write(declared, config_map("a", {"namespace": stack.project})).up()
    assert stack.actions() == {}
    stack.destroy()
    live = stack.live(f"namespace/{stack.project}")
    assert live["status"]["phase"] == "Active" and live["metadata"]["labels"]["team"] == "shop"


def test_a_crd_or_namespace_with_strangers_in_it_needs_consent(stack, kubectl):
    crd, widget = widgets()
    other = f"{stack.namespace}-app"
    scope = thing("v1", "Namespace", other)
    stack.write(config_map("a"), crd, widget("ours"), scope, deployment("web", {"namespace": other})).up()
    stack.write(config_map("a"))
    assert not any(change.get("dataLoss") for change in stack.changes().values())
    stack.kubectl("create", "-f", "-", input=widget("theirs"))
    kubectl("-n", other, "create", "secret", "generic", "theirs")
    changes = stack.changes()
    assert changes[f"CustomResourceDefinition/{crd['metadata']['name']}"]["dataLoss"] == [
        f"Widget {stack.namespace}/theirs"
    ]
    assert changes[f"Namespace/{other}"]["dataLoss"] == [f"Secret {other}/theirs"]
    assert "--allow-data-loss" in stack.up(code=1).stderr
    assert stack.live(f"{crd['metadata']['name']}/ours")
    stack.up("--allow-data-loss", "--no-wait")


def test_a_scope_is_not_pruned_from_under_the_programs_objects(stack):
    crd, widget = widgets()
    stack.write(crd, widget("w")).up()
    assert "still in the program" in stack.write(widget("w")).up("--allow-data-loss", code=1).stderr
    stack.destroy()


def test_claims_count_also_when_they_go_by_cascade(stack):
    def stateful(name, when_deleted):
        spec = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name)}
        spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim("")["spec"]}]
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": when_deleted}
        return thing("apps/v1", "StatefulSet", name, spec=spec)

    stack.write(claim("plain"), stateful("keeps", "Retain"), stateful("drops", "Delete")).up()
    eventually(lambda: stack.live("pvc/data-drops-0")["metadata"].get("ownerReferences"))
    losses = {name: change.get("dataLoss") for name, change in stack.write(config_map("a")).changes().items()}
    assert losses["PersistentVolumeClaim/plain"] and not losses["StatefulSet/keeps"]
    assert losses["StatefulSet/drops"] == [f"PersistentVolumeClaim {stack.namespace}/data-drops-0"]


def test_secret_data_is_masked_wherever_it_stands(stack):
    def objects(password):
        return thing("v1", "Secret", "db", stringData={"password": password, "user": "postgres"}), config_map(
            "postgres", url=f"db://u:{password}@host"
        )

    stack.write(*objects("old-canary")).up()
    stack.write(*objects("new-canary"))
    results = [stack.plan(), stack.plan("--json"), stack.plan("--markdown"), stack.run("render", *stack.inputs)]
    assert "new-canary" in stack.plan("--show-secrets").stdout
    results.append(stack.up())
    results.append(stack.write(config_map("postgres", url="plain")).plan())
    for result in results:
        assert "postgres" in result.stdout and "(hidden)" in result.stdout
        for leak in ("canary", b64encode(b"old-canary").decode(), b64encode(b"new-canary").decode()):
            assert leak not in result.stdout + result.stderr
