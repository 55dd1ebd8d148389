"""`stack list`."""

import json

import pytest
from support.programs import write_project
from support.released import released_environment
from support.stacks import config_map, kubeconfig_with_rights

from kubewright.api import KubewrightError, Stack, list_stacks


def rows(stacks):
    return [(row.project, row.stack, row.objects, row.last_run and row.last_run.result) for row in stacks]


def deploy(stack, project, *names):
    stack.project = project
    stack.write(*map(config_map, names)).up()


def test_a_damaged_state_is_a_row_beside_the_others(stack, kw):
    deploy(stack, "Shop_Front", "a", "b")
    deploy(stack, "broken", "c")
    stack.kubectl("patch", "secret/kubewright-state.broken.default", "-p", '{"stringData": {"content": "junk"}}')
    well, damaged = kw("stack", "list", "-n", stack.namespace, "--json").json["stacks"]
    assert (well["project"], well["namespace"], well["objects"]) == ("Shop_Front", stack.namespace, 2)
    assert (well["lastRun"]["result"], well["problem"]) == ("succeeded", None)
    assert (damaged["project"], damaged["objects"]) == ("broken", None) and "is damaged" in damaged["problem"]
    header, first, second = kw("stack", "list", "-n", stack.namespace).stdout.splitlines()
    assert first.split()[:5] == ["Shop_Front", "default", stack.namespace, "2", "1"] and "succeeded" in first
    assert header.startswith("PROJECT") and "unreadable" in second


def test_a_user_who_may_see_one_namespace_gets_that(stack, kubeconfig):
    deploy(stack, stack.namespace, "a")
    expected, told = [(stack.namespace, "default", 1, "succeeded")], []
    everywhere = {"all_namespaces": True, "on_event": told.append}
    assert rows(list_stacks(stack.folder, kubeconfig=kubeconfig, project=stack.namespace, **everywhere)) == expected
    assert told == [] == list_stacks(stack.folder, kubeconfig=kubeconfig, project=stack.namespace)

    narrow = kubeconfig_with_rights(stack, kubeconfig, ["get", "list"])
    with pytest.raises(KubewrightError, match="Name a namespace"):
        list_stacks(stack.folder, kubeconfig=narrow, **everywhere)
    write_project(stack.folder, "")
    (stack.folder / "kubewright.prod.yaml").write_text(f"namespace: {stack.namespace}")
    assert rows(list_stacks(stack.folder, kubeconfig=narrow, **everywhere)) == expected
    assert told[0].message.endswith(f"covers only {stack.namespace}")


@pytest.mark.parametrize("state", ["file:states", "file:only.json"])
def test_a_file_or_folder_lists_what_it_holds(tmp_path, kubeconfig, namespace, state):
    write_project(tmp_path, "core.ConfigMap(kw.config.stack().lower())", namespace)
    with (tmp_path / "kubewright.yaml").open("a") as file:
        file.write(f"state: {state}\n")
    assert list_stacks(tmp_path) == []
    names = ["prod"] if state.endswith(".json") else ["PR.7", "prod"]
    for name in names:
        Stack(tmp_path, stack=name, kubeconfig=kubeconfig).up()
    assert rows(list_stacks(tmp_path)) == [("shop", name, 1, "succeeded") for name in names]
    assert list_stacks(tmp_path, namespace="another") == []


def test_a_folder_may_hold_damaged_states_and_other_files(tmp_path):
    (tmp_path / "kubewright.yaml").write_text("name: shop\nstate: 'file:.'")
    newer = {"project": "shop", "stack": "new", "state": {"format": 99}}
    for name, content in {"shop.cut.json": "{", "package.json": "{}", "shop.new.json": json.dumps(newer)}.items():
        (tmp_path / name).write_text(content)
    cut, new = list_stacks(tmp_path)
    assert (cut.stack, new.stack) == ("cut", "new") and "is damaged" in cut.problem and "format 99" in new.problem


def test_a_stack_of_the_first_release_is_listed(stack, kw, kubeconfig, tmp_path):
    stack.write(config_map("a"))
    released = released_environment(tmp_path, kubeconfig)
    kw("up", "--yes", "--project", "old", "-n", stack.namespace, "-f", "app.json", cwd=tmp_path, env=released)
    listed = list_stacks(tmp_path, namespace=stack.namespace, kubeconfig=kubeconfig)
    assert rows(listed) == [("old", "default", 1, "succeeded")] and listed[0].last_run.revision == 1
