"""A provider with `renderYamlToDirectory`, whose objects become files."""

import stat

import pytest
from support.charts import config_map, hook, secret, write_chart
from support.stacks import deployment, widgets

from kubewright.api import KubewrightError
from kubewright.manifest.documents import read_yaml

RENDERED = """
provider = k8s.Provider("gitops", render_yaml_to_directory="out", namespace="shop")
rendered = pulumi.ResourceOptions(provider=provider)
"""


def written(project):
    folder = project.folder / "out"
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): read_yaml(path.read_bytes(), path.name) for path in files}


def test_an_object_becomes_a_file_and_reaches_no_cluster(project, live):
    project.write(RENDERED + 'ConfigMap("settings", metadata={"name": "settings"}, opts=rendered)').stack().up()
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}}
    assert written(project) == {"1-manifest/v1-configmap-shop-settings.yaml": manifest} and live("configmaps") == {}


@pytest.mark.slow
def test_files_are_planned_masked_and_pruned_like_objects(project, live):
    project.write(f"""{RENDERED}
settings = ConfigMap("settings", data={{"level": config.get("level")}}, opts=rendered)
Secret("login", metadata={{"name": "login"}}, string_data={{"pin": config.get("level")[:3] + "!"}}, opts=rendered)
spec = {deployment("web")["spec"]!r}
spec["template"]["spec"]["containers"][0]["envFrom"] = [{{"configMapRef": {{"name": settings.metadata["name"]}}}}]
k8s.apps.v1.Deployment("web", metadata={{"name": "web"}}, spec=spec, opts=rendered)
if config.get("level") == "info":
    ConfigMap("extra", metadata={{"name": "extra"}}, opts=rendered)
""")
    web, login = "1-manifest/apps_v1-deployment-shop-web.yaml", "1-manifest/v1-secret-shop-login.yaml"
    project.stack(level="info").up(timeout=60)
    first = written(project)
    name = first[web]["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
    assert first[f"1-manifest/v1-configmap-shop-{name}.yaml"]["data"] == {"level": "info"}
    assert first[login]["stringData"] == {"pin": "inf!"} and len(first) == 4 and live("configmaps") == {}
    assert stat.S_IMODE((project.folder / "out" / login).stat().st_mode) == 0o600

    events = []
    assert project.stack(events.append, level="debug").up(timeout=60).done == {"update": 3, "delete": 1}
    assert "inf!" not in repr(events) and "deb!" not in repr(events)
    assert written(project)[web]["spec"]["template"]["metadata"] != first[web]["spec"]["template"]["metadata"]

    (project.folder / "out" / web).write_text("{broken")
    assert [(change.name, change.action) for change in project.stack(level="debug").plan().changes] == [
        ("web", "update")
    ]
    project.stack().rollback(timeout=60)
    assert written(project) == first
    (project.folder / "out/1-manifest/theirs.yaml").write_text("kind: Theirs")
    project.stack().destroy()
    assert written(project) == {"1-manifest/theirs.yaml": {"kind": "Theirs"}}


@pytest.mark.slow
def test_a_charts_files_keep_their_generated_values_and_another_file_needs_adoption(project, capfd):
    crd, _ = widgets()
    templates = {
        "login.yaml": secret("login", password="{{ randAlphaNum 20 }}"),
        "settings.yaml": config_map("settings"),
        "before.yaml": hook("before", "pre-install"),
        "check.yaml": hook("check", "test"),
    }
    write_chart(project.folder / "chart", templates)
    project.write(f"""{RENDERED}
def label(arguments):
    if "metadata" in arguments.props:
        arguments.props["metadata"]["labels"] = {{"team": "shop"}}
    return pulumi.ResourceTransformResult(arguments.props, arguments.opts)

k8s.helm.v4.Chart("app", chart="./chart", opts=rendered.merge(pulumi.ResourceOptions(transforms=[label])))
k8s.yaml.v2.ConfigGroup("crd", objs=[{crd!r}], opts=rendered)
""")
    theirs = project.folder / "out/1-manifest/v1-configmap-shop-settings.yaml"
    theirs.parent.mkdir(parents=True)
    theirs.write_text(config_map("settings", "{a: b}"))
    with pytest.raises(KubewrightError, match="--adopt"):
        project.stack().up(timeout=60)
    events = []
    project.stack(events.append).up(adopt=True, timeout=60)
    files = written(project)
    login = files.pop("1-manifest/v1-secret-shop-login.yaml")
    assert files.keys() == {
        "1-manifest/v1-configmap-shop-settings.yaml",
        f"0-crd/apiextensions.k8s.io_v1-customresourcedefinition-default-{crd['metadata']['name']}.yaml",
    }
    assert login["metadata"] == {"name": "login", "namespace": "shop", "labels": {"team": "shop"}}
    assert login["stringData"]["password"] not in repr(events) and project.stack().plan().changes == ()
    assert len(project.stack().render()) == 3 and capfd.readouterr().err == ""


@pytest.mark.slow
def test_another_path_to_the_same_folder_deletes_nothing(project):
    program = RENDERED + 'ConfigMap("settings", opts=rendered)'
    project.write(program).stack().up()
    before = written(project)
    project.write(program.replace('"out"', repr(str(project.folder / "out")))).stack().up(adopt=True)
    assert written(project) == before != {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('k8s.helm.v3.Release("app", chart="./chart", opts=rendered)', "a Release is installed in a cluster"),
        ('ConfigMap("up", metadata={"name": "../../../up"}, opts=rendered)', "is not a valid name"),
        (
            'for namespace, name in ("a-b", "c"), ("a", "b-c"):\n'
            '    ConfigMap(name, metadata={"name": name, "namespace": namespace}, opts=rendered)',
            "it would overwrite File",
        ),
    ],
)
def test_what_cannot_be_a_file_in_the_folder_is_refused(project, declaration, message):
    with pytest.raises(KubewrightError, match=message):
        project.write(RENDERED + declaration).stack().up(timeout=60)
    assert not (project.folder / "out").exists()
