"""The engine reads many fields before the server has judged them. Whatever they hold, it never crashes."""

import random
from contextlib import suppress
from copy import deepcopy

import pytest
from support.stacks import claim, config_map, deployment, job, service, thing, widgets
from support.yaml_programs import write_program

from kubewright.cli import cli
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import dig

WRONG = [None, "text", 5, True, [], {}, [None], ["text"], [[1]], [{}], {"a": {"b": 1}}]
SCHEMA = ("spec", "versions", 0, "schema", "openAPIV3Schema")
SECRET = thing("v1", "Secret", "db", data={"a": "YQ=="}, stringData={"b": "text"})


def places(value, path=()):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, step)
        yield from places(item, (*path, step))


def changed(manifest, path, value):
    manifest = deepcopy(manifest)
    dig(manifest, *path[:-1])[path[-1]] = value
    return manifest


@pytest.fixture
def attempt(stack, kubeconfig):
    """In this process, for speed. Anything but a KubewrightError fails the test."""

    def attempt(command, *objects):
        stack.write(*objects)
        where = ["-C", str(stack.folder), "--project", "shop", "-n", stack.namespace, "--kubeconfig", str(kubeconfig)]
        cli.main([command, *stack.inputs, *where], standalone_mode=False)

    return attempt


@pytest.mark.parametrize("deployed", [False, True], ids=["new", "deployed"])
def test_seeded_mutations_end_in_a_plan_or_an_error(stack, attempt, deployed):
    crd, widget = widgets({"type": "object", "properties": {"sizes": {"type": "array", "items": {"type": "integer"}}}})
    web = deployment("web", envFrom=[{"secretRef": {"name": "db"}}], ports=[{"containerPort": 80}])
    good = [crd, widget("w", sizes=[1]), SECRET, config_map("a"), web, service("web"), job("once"), claim("data")]
    if deployed:
        stack.write(*good).up("--no-wait")
    attempt("plan", *good)
    choices = random.Random(deployed)
    for _ in range(20):
        objects = list(good)
        for index in choices.sample(range(len(good)), 2):
            path = choices.choice([path for path in places(good[index]) if path[0] not in ("apiVersion", "kind")])
            objects[index] = changed(good[index], path, choices.choice(WRONG))
        for command in ("plan", "render"):
            with suppress(KubewrightError):
                attempt(command, *objects)
    if deployed:
        stack.kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


@pytest.mark.parametrize("path", [SCHEMA, (*SCHEMA, "properties"), ("spec", "versions", 0, "name"), ("spec", "names")])
def test_a_malformed_crd_is_refused_beside_its_object(stack, attempt, path):
    crd, widget = widgets()
    for deploy in (False, True):
        if deploy:
            stack.write(crd).up()
        for value in (5, ["text"], [None]):
            with pytest.raises(KubewrightError, match=r"app\.yaml:\d+"):
                attempt("plan", changed(crd, path, value), widget("w", size=1))
    stack.kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (SECRET | {"data": ["a"]}, r"app\.yaml:1: Secret .*/db: data must be a mapping"),
        (config_map("a/b"), r"app\.yaml:1: ConfigMap .*: 'a/b' is not a valid name"),
    ],
)
def test_the_error_names_its_place(attempt, manifest, message):
    with pytest.raises(KubewrightError, match=message):
        attempt("plan", manifest)


def test_a_clusters_namespace_must_be_text(kw, tmp_path):
    program = """
        resources:
          other: {type: "pulumi:providers:kubernetes", defaultProvider: true, properties: {namespace: [a]}}
          a: {type: "kubernetes:core/v1:ConfigMap"}
        """
    write_program(tmp_path, program)
    assert "must be text" in kw("plan", cwd=tmp_path, code=1).stderr
