"""One stack reads another's outputs."""

import pytest
from support.lasting import actions
from support.yaml_programs import yaml_examples

from kubewright.api import KubewrightError
from kubewright.manifest.documents import read_yaml

PLATFORM = """
    kw.export("domain", "example.com")
    kw.export("ports", {"https": [443]})
    kw.export("token", kw.Password("token").value)
"""
APP = """
    core.ConfigMap("web", data={"host": kw.format("shop.{}", platform.output("domain"))})
"""
WITH_TOKEN = 'core.ConfigMap("client", data={"token": platform.output("token")})'


def reference(arguments='"platform"'):
    return f"platform = kw.StackReference({arguments})"


def deploy_platform(platform):
    stack = platform.write(PLATFORM)
    stack.up()
    return stack.outputs(show_secrets=True)["token"]


def test_outputs_flow_and_secret_ones_stay_secret(project):
    platform = project.sibling("platform")
    token = deploy_platform(platform)
    exports = """
        kw.export("port", platform.output("ports").https[0])
        kw.export("absent", platform.output("absent").or_else("none"))
        kw.export("derived", platform.output("token").apply(str.swapcase))
    """
    stack = project.write(reference(), APP, WITH_TOKEN, exports)
    assert actions(stack.plan()) == {"ConfigMap/web": "create", "ConfigMap/client": "create"}
    assert stack.up().outputs == {"port": 443, "absent": "none", "derived": "(hidden)"}
    assert project.config_map("web") | project.config_map("client") == {"host": "shop.example.com", "token": token}
    assert not stack.plan().changes

    platform.write(PLATFORM.replace('Password("token")', 'Password("token", rotation=2)')).up()
    (change,) = stack.plan().changes
    assert [(field.before, field.after) for field in change.diff] == [("(hidden)", "(hidden)")]
    platform.stack().destroy(allow_data_loss=True)
    stack.destroy()


def test_what_is_missing_fails_the_plan_with_the_near_matches(project):
    deploy_platform(project.sibling("plinth"))
    here = f"plinth/default in namespace {project.namespace}"
    for arguments, message in (
        ('"plinht"', f"__main__.py:4: StackReference plinht: there is no stack plinht/default.*\n.*mean {here}"),
        ('"plinth", namespace="default"', "Did you mean plinth/default in namespace lasting-"),
        ('"plinth", stack="defualt"', f"Did you mean {here}"),
        ('"plinth", namespace=""', "its namespace is empty"),
        ('"plinth", state="file:nowhere"', "no state in file .*nowhere"),
        ('"plinth", state="ftp://x"', "not a valid location for state"),
    ):
        with pytest.raises(KubewrightError, match=message):
            project.write(reference(arguments), APP).plan()
    with pytest.raises(KubewrightError, match=r"py:5: .*plinth/default has no output domian\n  Did you mean domain\?"):
        project.write(reference('"plinth"'), APP.replace("domain", "domian")).plan()


def test_state_in_a_file_leads_to_the_vault_of_its_own_cluster_only(project):
    platform = project.sibling("platform", state="file:state.json")
    token = deploy_platform(platform)
    stack = project.write(reference('"platform", state="file:../platform/state.json"'), APP, WITH_TOKEN)
    stack.up()
    assert project.config_map("client") == {"token": token}

    file = platform.folder / "state.json"
    uid = project.admin("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    file.write_text(file.read_text().replace(uid, "another-cluster"))
    with pytest.raises(KubewrightError, match="token of platform/default is secret, and it is kept in another cluster"):
        stack.plan()


def test_the_role_in_the_manual_is_enough_and_all_of_it_is_needed(project, namespace):
    platform = project.sibling("platform", namespace)
    stack = platform.write(PLATFORM, stack="prod")
    stack.up()
    role = read_yaml(yaml_examples("how-to/stack-references.md")[-1].encode(), "role")
    (rule,) = role["rules"]
    kubeconfig, subject = project.account({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]})
    head = reference(f'"platform", stack="prod", namespace="{namespace}"')
    with pytest.raises(KubewrightError, match=f"you may not read Secret {namespace}/kubewright-state.platform.prod"):
        project.write(head, APP, kubeconfig=kubeconfig).plan()

    platform.grant(
        subject, {"metadata": {"name": "plain"}, "rules": [rule | {"resourceNames": rule["resourceNames"][:1]}]}
    )
    project.write(head, APP, kubeconfig=kubeconfig).up()
    with_default = WITH_TOKEN.replace('("token")', '("token").or_else("none")')
    with pytest.raises(KubewrightError, match=r"is secret, and you may not read Secret .*/kubewright-vault.platform"):
        project.write(head, APP, with_default, kubeconfig=kubeconfig).plan()

    platform.grant(subject, role)
    project.write(head, APP, WITH_TOKEN, kubeconfig=kubeconfig).up()
    assert project.config_map("client") == {"token": stack.outputs(show_secrets=True)["token"]}


def test_a_cluster_that_is_only_read_does_not_become_the_stacks(project, proxy):
    deploy_platform(project.sibling("platform"))
    cluster = f'kw.Cluster("other", kubeconfig="{proxy.kubeconfig}", namespace="{project.namespace}")'
    stack = project.write(reference(f'"platform", cluster={cluster}'), APP, WITH_TOKEN)
    stack.up()
    assert {(seen.method, seen.path.rpartition("/")[2]) for seen in proxy.requests} == {
        ("GET", "kubewright-state.platform.default"),
        ("GET", "kubewright-vault.platform.default"),
    }
    assert [cluster.known_as for cluster in stack.state.read().clusters.values()] == [[""]]
