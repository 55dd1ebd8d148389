"""Programs evaluated with no cluster, through `kubewright.testing`."""

import pytest
from support.programs import write_project

import kubewright as kw
from kubewright import testing
from kubewright.k8s.core import v1 as core

SERVICES = """
{apiVersion: v1, kind: Service, metadata: {name: grafana}, spec: {ports: [{port: 3000}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: loki, namespace: logs}, spec: {ports: [{port: 3100}]}}
"""


def test_outputs_compose():
    def program():
        service = core.Service("web", spec={"ports": [{"port": 80}], "publishNotReadyAddresses": True})
        port = service.spec.ports[0].port
        kw.export(
            "text", kw.format("{{{}}} {1:04d} {flag} {0!r}", "a", port, flag=service.spec.publish_not_ready_addresses)
        )
        kw.export("json", kw.to_json({"b": port, "a": ["é", None]}))
        kw.export("all", kw.secret(kw.Output.all(port, "x")).apply(repr))
        kw.export("nested", port.apply(lambda number: {"next": number + 1, "name": service.metadata.name})["name"])
        kw.export("fallback", port.apply(lambda _: None).or_else("none"))
        kw.export("late", kw.format("http://{}", service.spec.cluster_ip))

    assert testing.render(program).outputs == {
        "text": "{a} 0080 true 'a'",
        "json": '{"a":["é",null],"b":80}',
        "all": "(80, 'x')",
        "nested": "web",
        "fallback": "none",
        "late": testing.UNKNOWN,
    }


def test_a_lookup_resolves_with_or_without_the_namespace():
    def program():
        group = kw.ConfigGroup("monitoring", yaml=SERVICES)
        names = ("grafana", "shop/grafana", "logs/loki", "loki")
        kw.export("ports", [group.get(core.Service, name).spec.ports[0].port for name in names])
        kw.export("any", group.get_any("v1", "Service", "loki").metadata.namespace)
        kw.export("input", group.yaml)

    outputs = testing.render(program, namespace="shop").outputs
    assert outputs == {"ports": [3000, 3000, 3100, 3100], "any": "logs", "input": SERVICES}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (
            'group.get(core.Service, "graphana")',
            ["ConfigGroup monitoring has no Service graphana", "Did you mean grafana?"],
        ),
        ('kw.ConfigGroup("files", files=["missing.yaml"])', ["missing.yaml", "no such file"]),
    ],
)
def test_a_components_error_names_the_users_line(tmp_path, line, said):
    program = f'group = kw.ConfigGroup("monitoring", yaml={SERVICES!r}, files=["none-*.yaml"])\n{line}'
    with pytest.raises(kw.KubewrightError) as caught:
        testing.render(write_project(tmp_path, program))
    assert all(part in str(caught.value) for part in ["__main__.py:5", *said]), caught.value


def test_transforms_edit_drop_and_add_options_innermost_first():
    def mark(text):
        def transform(child):
            labels = child.manifest["metadata"].setdefault("labels", {})
            labels["by"] = labels.get("by", "") + text

        return transform

    def prune(child):
        child.opts = kw.Options(ignore_changes=["spec.ports"], protect=False)
        if child.name == "loki":
            child.drop()

    def program():
        with kw.Component("all", opts=kw.Options(transforms=[mark("b")], protect=True, skip_await=True)):
            kw.ConfigGroup("monitoring", yaml=SERVICES, opts=kw.Options(transforms=[mark("a"), prune]))

    rendered = testing.render(program)
    assert [manifest["metadata"]["labels"] for manifest in rendered.objects] == [{"by": "ab"}]
    options = rendered.options("Service", "grafana")
    assert (options.ignore_changes, options.protect, options.skip_await) == (("spec.ports",), False, True)


def test_a_transform_that_returns_a_manifest_is_refused():
    def program():
        core.ConfigMap("a", opts=kw.Options(transforms=[lambda child: child.manifest | {"data": {}}]))

    with pytest.raises(kw.KubewrightError, match="in place"):
        testing.render(program)


def test_a_project_is_rendered_with_its_settings_and_never_its_real_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SECRET_REAL", "canary")
    program = """
        data = {name: kw.config.get(name) for name in ("kept", "changed")}
        core.ConfigMap("web", data=data | {name: kw.config.secret(name) for name in ("given", "real")})
    """
    (write_project(tmp_path, program, "shop") / "kubewright.dev.yaml").write_text("config: {kept: a, changed: b}")
    rendered = testing.render(tmp_path, stack="dev", config={"changed": "c"}, secrets={"given": "d"})
    data = rendered.get(core.ConfigMap, "shop/web")["data"]
    assert data == {"kept": "a", "changed": "c", "given": "d", "real": "secret-real"}
    with pytest.raises(LookupError, match="Did you mean web"):
        rendered.get(core.ConfigMap, "webb")


def test_windows_paths_and_line_ends_change_nothing(tmp_path):
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    one\n    two\n"
    rendered = []
    for name, newline, path in (("unix", "\n", "k8s/a.yaml"), ("windows", "\r\n", "k8s\\a.yaml")):
        project = write_project(tmp_path / name, f'kw.ConfigFile("a", file={path!r})\nkw.export("text", """a\nb""")')
        (project / "k8s").mkdir()
        (project / "k8s/a.yaml").write_text(manifest)
        for file in filter(lambda path: path.is_file(), project.rglob("*")):
            file.write_text(file.read_text(), newline=newline)
        result = testing.render(project)
        rendered.append((result.objects, result.outputs))
    assert rendered[0] == rendered[1] and rendered[0][0][0]["data"] == {"text": "one\ntwo\n"}
