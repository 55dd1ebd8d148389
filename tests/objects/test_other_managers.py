"""Fields that belong to someone else: an autoscaler's replicas, a filled placeholder and a grown claim."""

import pytest
from support.stacks import claim, deployment, thing
from support.waiting import eventually

from kubewright.api import KubewrightError


def autoscaler(target="web", **spec):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    body = {"scaleTargetRef": reference, "minReplicas": 1, "maxReplicas": 2}
    return thing("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", spec=body | spec)


def web(replicas):
    return deployment("web", spec={"replicas": replicas})


def replicas(stack):
    return stack.live("deployment/web")["spec"]["replicas"]


def test_no_name_makes_a_manager_an_autoscaler(stack):
    stack.project = "keda-autoscaler"
    stack.write(web(0)).up()
    stack.write(web(1)).up()
    assert replicas(stack) == 1
    stack.kubectl("patch", "deployment/web", "--field-manager=my-autoscaler", "-p", '{"spec": {"replicas": 2}}')
    assert [field.drift for field in stack.changes()["Deployment/web"].diff] == ["my-autoscaler"]


def test_an_autoscaler_comes_and_goes_in_one_run_each(stack):
    stack.write(web(0)).up()
    stack.write(web(1), autoscaler()).up()
    assert replicas(stack) == 1, "an autoscaler does not start a workload that has no replicas"
    assert stack.write(web(2), autoscaler()).changes() == {}
    assert "is deleted first" in stack.write(web(3)).notes()
    stack.up()
    assert replicas(stack) == 3 and stack.changes() == {}


def test_an_autoscaler_that_turns_to_another_workload_lets_go(stack):
    stack.write(web(1), autoscaler()).up()
    stack.write(web(3), autoscaler("other")).up()
    assert replicas(stack) == 3


@pytest.mark.parametrize(
    "fill",
    [
        ("patch", "secret/tls", "--field-manager=rotator", "-p", '{"stringData": {"cert": "issued"}}'),
        ("apply", "--server-side", "--force-conflicts", "--field-manager=rotator", "-f", "-"),
    ],
)
def test_a_filled_placeholder_stays(stack, fill):
    def secret(**texts):
        return thing("v1", "Secret", "tls", stringData=texts)

    stack.write(secret(cert="", note="a")).up()
    stack.kubectl(*fill, input=secret(cert="issued"))
    assert stack.changes() == {} and "rotator filled" in stack.notes()
    stack.write(secret(cert="", note="")).up()
    assert stack.live("secret/tls")["data"] == {"cert": "aXNzdWVk", "note": ""}


def test_a_reference_to_a_filled_placeholder_reads_what_fills_it(stack):
    stack.program(
        'tls = core.Secret("tls", string_data={"cert": ""})\n'
        'core.Secret("copy", string_data={"cert": tls.string_data["cert"]})\n'
    )
    assert {change.action for change in stack.changes().values()} == {"create"}
    assert "known after" not in str(stack.api.render(show_secrets=True))
    stack.up()
    stack.kubectl("patch", "secret/tls", "--field-manager=rotator", "-p", '{"stringData": {"cert": "issued"}}')
    assert [found.drift for found in stack.api.status()] == [None, None]
    stack.up()
    assert stack.live("secret/copy")["data"] == {"cert": "aXNzdWVk"}


def test_a_grown_claim_is_left_and_pointed_out(stack):
    web = deployment("web")
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    stack.write(claim("data"), web).up()
    eventually(lambda: stack.live("pvc/data")["status"]["phase"] == "Bound")
    stack.kubectl("patch", "pvc/data", "-p", '{"spec": {"resources": {"requests": {"storage": "5Gi"}}}}')
    labelled = claim("data") | {"metadata": {"name": "data", "labels": {"tier": "db"}}}
    stack.write(labelled, web).up()
    assert stack.live("pvc/data")["spec"]["resources"]["requests"]["storage"] == "5Gi"
    assert stack.changes() == {} and "kubectl-patch has grown it from 1Gi to 5Gi" in stack.notes()


PASSWORDS = """
first = core.Secret("first", string_data={{"password": "{password}"}}, opts=kw.Options(ignore_changes=["{path}"]))
core.Secret("second", string_data={{"password": first.string_data["password"]}})
labels = {{"app": "web"}}
template = {{"metadata": {{"labels": labels}}, "spec": {{"containers": [{{"name": "app", "image": "nginx:1"}}]}}}}
spec = {{"replicas": 0, "selector": {{"matchLabels": labels}}, "template": template}}
apps.Deployment("web", spec=spec, opts=kw.Options(restart_on=[first]))
"""


@pytest.mark.parametrize("path", ["stringData.password", "data.password"])
def test_an_ignored_field_has_its_live_value_everywhere(stack, path):
    stack.program(PASSWORDS.format(password="drawn-first", path=path)).up()
    assert stack.program(PASSWORDS.format(password="drawn-again", path=path)).changes() == {}
    stack.kubectl("patch", "secret/first", "-p", '{"stringData": {"password": "rotated"}}')
    assert set(stack.changes()) == {"Secret/second", "Deployment/web"}
    stack.up()
    assert stack.live("secret/first")["data"] == stack.live("secret/second")["data"] == {"password": "cm90YXRlZA=="}


def test_an_ignored_field_outlives_its_declaration_and_a_replacement(stack):
    text = 'core.Secret("keys", {}, opts=kw.Options(ignore_changes=["stringData.a"]))'
    stack.program(text.format('string_data={"a": "first"}')).up()
    stack.program(text.format('string_data={"a": "second"}, type="example.com/keys"')).up()
    stack.program(text.format('type="example.com/keys"')).up()
    assert stack.live("secret/keys")["data"] == {"a": "Zmlyc3Q="}


def test_a_path_that_no_schema_has_is_an_error(stack):
    stack.program('core.Secret("keys", opts=kw.Options(ignore_changes=["string_data.a", "metadata.labels.later"]))')
    with pytest.raises(KubewrightError, match=r"a Secret has no string_data\n  Did you mean stringData\?$"):
        stack.changes()
    objects = [thing("v1", "ConfigMap", "settings"), deployment("web")]
    stack.program(f'kw.ConfigGroup("all", objs={objects}, opts=kw.Options(ignore_changes=["spec.paused"]))')
    assert len(stack.changes()) == 2, "a component's path needs to fit only one of its objects"
