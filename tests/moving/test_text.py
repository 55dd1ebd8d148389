"""Whatever the objects hold, the program says the same in each language."""

import sys

import pytest
from support.commands import run
from support.languages import PROGRAM_FILES
from support.moving import in_workspace
from support.stacks import deployment, thing

from kubewright.manifest.serializer import to_yaml_all

TEXTS = [
    *("${HOME}", "$${a} $$ $(B) $", "{{ x }} %s {0}", "\"'", '""', "it's", "\\", "\\n\\u0041", "`id`", "*/ // # --"),
    *(
        "a\nb\n",
        "a\n`b`\n",
        'a\n"""\n',
        'a\nb"',
        "a\n${b}\n",
        "a\\\nb",
        "a\r\nb\r\n",
        " a \n b \n",
        "\n\na\n\n",
        "a\n\tb",
    ),
    *("\x00\x1b[31m\x7f\x85", "\u2028\u202e\ufeff", "ключ 鍵 🔑", "\U000e0001", "", "yes", "0644", "1e3", "null", "<<"),
    *("fn::join", "a\nFN::secret", "__proto__", "constructor", "$kw", "class", "x" * 200),
]
NUMBERS = [0, -1, 2**53 + 1, -(2**63), 0.5, 1e-9, 1.5e300, True, False, None, [], {}, [[], [{}], [None]]]


def objects():
    keys = {"k" * size: "v" for size in (1, 5, 39, 41, 60, 3, 200, 45, 44, 2)}
    odd_web = deployment("newer", futureField={"on": True}, imagePullPolicy="Sometimes")
    web = deployment("web", args=TEXTS, resources={"limits": {"cpu": "1"}}, ports=[{"containerPort": 80, "name": "h"}])
    web["spec"]["template"]["spec"] |= {"securityContext": {"supplementalGroups": [1, 2]}, "tolerations": []}
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": "x-secret-token-x"}]
    schema = {
        "type": "object",
        "enum": [{"a": 1}],
        "maximum": 5,
        "properties": {"x": {"type": "string", "default": ""}},
    }
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    crd = {"group": "x.example.com", "scope": "Cluster", "names": {"kind": "X", "plural": "xs"}, "versions": [version]}
    scaler = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 2}
    return [
        web,
        odd_web,
        thing("v1", "ConfigMap", "texts", {"annotations": keys}, data={text: text for text in TEXTS}),
        thing("v1", "ConfigMap", "texts", {"namespace": "other", "annotations": {"helm.sh/resource-policy": "keep"}}),
        thing("v1", "Secret", "1.token", stringData={"a.b": "secret-token", "a-b": "second"}, data={"raw": "/w=="}),
        thing("rbac.authorization.k8s.io/v1", "ClusterRole", 'system:"${odd}` name', rules=[]),
        thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "xs.x.example.com", spec=crd),
        thing("autoscaling/v1", "HorizontalPodAutoscaler", "one", spec=scaler),
        thing("autoscaling/v2", "HorizontalPodAutoscaler", "two", spec=scaler),
        thing("example.com/v1", "Widget", "free", {"finalizers": ["a/b"]}, spec={"n": NUMBERS, "t": TEXTS}, more=[1]),
        thing("example.com/v1", "HotPatch", "roots", **{"class": 1, "opts": 2, "x-y": {"fn::a": 3}}),
    ]


def by_name(result):
    return {(item["kind"], *map(item["metadata"].get, ("name", "namespace"))): item for item in result.json["items"]}


@pytest.mark.parametrize("language", PROGRAM_FILES)
def test_the_program_renders_what_the_manifest_does(workspace, tmp_path, language):
    (tmp_path / "app.yaml").write_text(to_yaml_all(objects()), encoding="utf-8")
    workspace.kw("import", "-f", "app.yaml", "-n", "shop", "--lang", language, "--out", "shop", cwd=tmp_path)
    if language == "python":
        run([sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", "--diff", "shop"], None, cwd=tmp_path)
        run([sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "shop"], None, cwd=tmp_path)
    values = {
        "X1_TOKEN_RAW": "/w==",
        "X1_TOKEN_A_B": "secret-token",
        "X1_TOKEN_A_B2": "second",
        "WEB_TOKEN": "x-secret-token-x",
    }
    env = {f"KUBEWRIGHT_SECRET_{name}": value for name, value in values.items()}
    project = in_workspace(workspace, language, tmp_path / "shop")
    program = workspace.kw("render", "-C", project, "--json", "--show-secrets", env=env)
    manifest = workspace.kw(
        "render", "-f", "app.yaml", "--project=p", "-n", "shop", "--json", "--show-secrets", cwd=tmp_path
    )
    assert by_name(program) == by_name(manifest)
