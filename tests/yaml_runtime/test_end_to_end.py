"""YAML programs, deployed by the real command to a real cluster."""

import base64
import json

import pytest
from support.yaml_programs import write_program, yaml_examples


@pytest.fixture
def stack(kw, namespace, tmp_path):
    return lambda *args, **options: kw(*args, "-C", tmp_path, "-n", namespace, **options)


@pytest.fixture
def live(kubectl, namespace):
    return lambda name: json.loads(kubectl("get", name, "-n", namespace, "-o", "json"))


@pytest.mark.parametrize(
    ("example", "output", "expected"),
    [(0, "url", "http://127."), (1, "mode", "fast"), (2, "account", "billing-account")],
)
def test_the_documented_programs(stack, tmp_path, example, output, expected):
    (tmp_path / "kubewright.yaml").write_text(yaml_examples("reference/yaml.md")[example])
    stack("up", "--yes")
    assert stack("output", output).stdout.startswith(expected)
    assert stack("plan", "--json").json["changes"] == []


def test_a_custom_resource_in_a_group_and_then_on_its_own(stack, live, namespace, tmp_path):
    group = f"{namespace}.example.com"
    widget = f"{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: w}}, spec: {{size: 3, country: no}}}}"
    definition = f"""
        resources:
          definition:
            type: kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition
            properties:
              metadata: {{name: widgets.{group}}}
              spec:
                group: {group}
                scope: Namespaced
                names: {{kind: Widget, plural: widgets}}
                versions:
                - name: v1
                  served: true
                  storage: true
                  schema:
                    openAPIV3Schema: {{type: object, x_kubernetes_preserve_unknown_fields: true}}
          """
    in_group = f"group: {{type: 'kubernetes:yaml/v2:ConfigGroup', properties: {{objs: [{widget}]}}}}"
    write_program(tmp_path, definition + in_group, file="Pulumi.yaml")
    stack("up", "--yes")
    before = live(f"widgets.{group}/w")
    assert before["spec"] == {"size": 3, "country": "no"}

    larger = widget.replace("size: 3", "size: 4")
    alone = f"alone: {{type: 'kubernetes:apiextensions.k8s.io:CustomResource', properties: {larger}}}"
    write_program(tmp_path, definition + alone, file="Pulumi.yaml")
    stack("up", "--yes")
    after = live(f"widgets.{group}/w")
    assert (after["metadata"]["uid"], after["spec"]["size"]) == (before["metadata"]["uid"], 4)
    stack("destroy", "--yes")


def test_a_secret_setting_reaches_the_cluster_and_nothing_else(stack, live, tmp_path):
    write_program(
        tmp_path,
        """
        config:
          dbPassword: {type: string, secret: true}
        resources:
          db:
            type: kubernetes:core/v1:ConfigMap
            properties:
              data:
                url: postgres://app:${dbPassword}@db
                encoded: {fn::toBase64: "x${dbPassword}"}
        outputs:
          url: ${db.data.url}
        """,
    )
    env = {"KUBEWRIGHT_SECRET_DBPASSWORD": "canary-7f3a9"}
    encoded = base64.b64encode(b"xcanary-7f3a9").decode()
    for command in (["render"], ["plan", "--json"], ["up", "--yes"], ["output"]):
        result = stack(*command, env=env)
        assert "canary-7f3a9" not in result.stdout + result.stderr
        assert encoded not in result.stdout + result.stderr
    assert live("configmap/db")["data"] == {"url": "postgres://app:canary-7f3a9@db", "encoded": encoded}


def test_providers_patches_lists_and_parents(stack, kubectl, kubeconfig, live, namespace, tmp_path):
    kubectl("create", "configmap", "theirs", "-n", namespace, "--from-literal=a=1")
    write_program(
        tmp_path,
        f"""
        resources:
          child:
            type: kubernetes:core/v1:ConfigMap
            properties: {{data: {{of: "${{owner.id}}"}}}}
            options: {{parent: "${{owner}}"}}
          owner: {{type: 'kubernetes:core/v1:ServiceAccount'}}
          several:
            type: kubernetes:core/v1:ConfigMapList
            properties: {{items: [{{metadata: {{name: item}}, data: {{a: b}}}}]}}
          extra:
            type: kubernetes:core/v1:ConfigMapPatch
            properties: {{metadata: {{name: theirs}}, data: {{b: "2"}}}}
          same:
            type: pulumi:providers:kubernetes
            defaultProvider: true
            properties: {{kubeconfig: '{kubeconfig}', namespace: {namespace}}}
        """,
    )
    stack("up", "--yes")
    assert live("configmap/child")["data"] == {"of": f"{namespace}/owner"}
    assert live("configmap/item")["data"] == {"a": "b"}
    assert live("configmap/theirs")["data"] == {"a": "1", "b": "2"}


def test_errors_of_the_engine_name_the_programs_line(stack, tmp_path):
    (tmp_path / "kubewright.yaml").write_text(yaml_examples("reference/yaml.md")[1].replace("id: flags", "id: flag"))
    error = stack("plan", code=1).stderr
    assert "kubewright.yaml:19" in error
    assert "flags" in error.partition("Did you mean")[2]
