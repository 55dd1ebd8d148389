"""A stack with neither a file nor state needs --create-stack, in a project that has stack files."""

import pytest
from support.programs import write_project

from kubewright.api import KubewrightError, Stack


@pytest.fixture
def named(tmp_path, kubeconfig, namespace):
    write_project(tmp_path, "core.ConfigMap(kw.config.stack())", namespace)
    (tmp_path / "kubewright.prod.yaml").write_text("config: {tag: a}")
    return lambda name: Stack(tmp_path, stack=name, kubeconfig=kubeconfig)


@pytest.mark.parametrize(("name", "hint"), [("prdo", "Did you mean prod?"), ("default", "has a file: prod")])
def test_plan_and_up_refuse_it_and_write_nothing(named, kubectl, namespace, name, hint):
    for command in (named(name).plan, named(name).up):
        with pytest.raises(KubewrightError, match="--create-stack") as raised:
            command()
        assert hint in raised.value.remedy
    assert name not in kubectl("get", "-n", namespace, "configmaps,secrets,leases", "-o", "name")


def test_a_file_or_state_makes_a_stack_known(named, tmp_path):
    assert named("prod").plan().changes
    named("review").plan(create_stack=True, save_to=tmp_path / "plan.json")
    named("review").up(saved_plan=tmp_path / "plan.json")
    assert named("review").up().succeeded
    with pytest.raises(KubewrightError, match="Did you mean review"):
        named("reviw").plan()


def test_the_mistyped_name_is_reported_and_not_the_setting_that_it_lacks(named, tmp_path, namespace):
    write_project(tmp_path, 'kw.config.get("tag")', namespace)
    with pytest.raises(KubewrightError, match="Did you mean prod"):
        named("prdo").up()
    with pytest.raises(KubewrightError, match="no setting 'tag'"):
        named("prdo").up(create_stack=True)


def test_only_stack_files_count(named, tmp_path):
    (tmp_path / "kubewright.prod.yaml").rename(tmp_path / "values.prod.yaml")
    assert named("any").plan().changes
    (tmp_path / "values.prod.yaml").rename(tmp_path / "Pulumi.prod.yml")
    with pytest.raises(KubewrightError, match="--create-stack"):
        named("any").plan()
