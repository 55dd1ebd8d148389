"""What a Release's plan says about the objects that Helm alone would get wrong, or not show."""

import pytest
from support.charts import config_map, crd, hook, secret
from support.samples import claim_template, database, workload

from kubewright.manifest.serializer import to_yaml

FAILS = "sandbox.kubewright.dev/fail: exit"


def declare(site, properties="", options=""):
    release = (
        f"type: 'kubernetes:helm.sh/v3:Release', properties: {{chart: chart, {properties}}}, options: {{{options}}}"
    )
    site.program(f"resources:\n  app: {{{release}}}\n")


@pytest.mark.usefixtures("either_helm")
def test_an_immutable_change_is_a_replacement_and_helm_still_owns_the_object(site):
    def chart(data, size):
        fixed = config_map("fixed", data) + "immutable: true\n"
        site.chart({"fixed.yaml": fixed, "db.yaml": to_yaml(database(claim_template("data", size)))})

    chart("{a: one, b: one}", "1Gi")
    declare(site)
    site.up()
    pod = site.get("pod", "db-0")["metadata"]["uid"]
    chart("{a: two}", "2Gi")
    assert sorted(site.plan()) == [
        "replace ConfigMap fixed",
        "replace StatefulSet db",
        "update PersistentVolumeClaim data-db-0",
        "update Release app",
    ]
    site.up()
    assert site.get("cm", "fixed")["data"] == {"a": "two"}
    assert site.get("pvc", "data-db-0")["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert site.get("pod", "db-0")["metadata"]["uid"] == pod
    assert site.plan() == []
    site.helm("uninstall", "app")
    assert site.get("cm", "fixed") is None


@pytest.mark.usefixtures("either_helm")
def test_crds_and_a_created_namespace_are_in_the_plan(site, group, kubectl):
    widget, namespace = f"apiVersion: {group}/v1\nkind: Widget\nmetadata: {{name: first}}\n", f"{site.namespace}-app"
    chart = site.chart({"widget.yaml": widget, "hook.yaml": hook("seed", "pre-install", kind="Job")})
    (chart / "crds").mkdir()
    (chart / "crds/widgets.yaml").write_text(crd(group))
    declare(site, f"namespace: {namespace}, createNamespace: true")
    try:
        assert sorted(site.plan()) == [
            f"create CustomResourceDefinition widgets.{group}",
            f"create Namespace {namespace}",
            "create Release app",
            "create Widget first",
            "run Job seed",
        ]
        site.up()
        assert site.plan() == []
        site.destroy()
        assert kubectl("get", f"widgets.{group}", "-n", namespace) == ""
    finally:
        kubectl("delete", "namespace", namespace, "--wait=false", "--ignore-not-found")


@pytest.mark.usefixtures("either_helm")
def test_a_failed_atomic_install_keeps_its_new_claim_and_is_an_install_again(site):
    web = workload()
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    files = {
        "claim.yaml": f"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data}}\nspec: {spec}\n",
        "config.yaml": config_map("config", "{a: b}"),
        "web.yaml": to_yaml(web),  # Helm waits for the claim, which is bound once a Pod uses it.
    }
    site.chart(files | {"hook.yaml": hook("seed", "post-install", kind="Job", pod_annotations=FAILS)})
    declare(site, "atomic: true")
    assert "PersistentVolumeClaim" in site.up(code=1).stderr
    assert site.get("pvc", "data") and not site.get("cm", "config")
    site.chart(files | {"hook.yaml": hook("seed", "post-install", kind="Job")})
    assert sorted(site.plan()) == [
        "create ConfigMap config",
        "create Deployment web",
        "create Release app",
        "run Job seed",
    ]
    site.up()
    assert site.plan() == []


def test_a_retained_release_leaves_what_its_chart_drops(site):
    site.chart(
        {"a.yaml": config_map("a", "{}"), "b.yaml": "{{ if not .Values.drop }}\n" + config_map("b", "{}") + "{{ end }}"}
    )
    declare(site, options="retainOnDelete: true")
    site.up("--no-wait")
    declare(site, "values: {drop: true}", "retainOnDelete: true")
    assert "forget ConfigMap b" in site.plan()
    site.up("--no-wait")
    assert site.get("cm", "b")


def test_a_post_renderer_over_random_values_plans_empty(site):
    site.chart({"a.yaml": config_map("a", '{token: "{{ randAlphaNum 12 }}", mode: PLACE}')})
    declare(site, "postRenderer: {command: sed, args: [-f, edit.sed]}")
    (site.folder / "edit.sed").write_text("s/PLACE/one/\n")
    site.up("--no-wait")
    assert site.plan() == []
    (site.folder / "edit.sed").write_text("s/PLACE/two/\n")
    site.up("--no-wait")
    assert site.get("cm", "a")["data"]["mode"] == "two" and site.plan() == []


@pytest.mark.parametrize("either_helm", ["helm-3"], indirect=True)
def test_a_crash_loop_fails_a_release_that_helm_counts_as_ready(site, either_helm):
    """Helm 3 counts a Deployment as ready while all but `maxUnavailable` of its Pods are."""
    web = workload(strategy={"rollingUpdate": {"maxUnavailable": 1}})
    web["spec"]["template"]["metadata"]["annotations"] = {"sandbox.kubewright.dev/fail": "crash"}
    site.chart({"web.yaml": to_yaml(web)})
    declare(site)
    said = site.up("--timeout", "5s", code=1).stderr
    assert "Deployment" in said and "exited with code 1" in said
    assert "STATUS: deployed" in site.helm("status", "app")


@pytest.mark.parametrize("either_helm", ["helm-3"], indirect=True)
@pytest.mark.parametrize(
    ("properties", "flags"), [("atomic: true", []), pytest.param("", ["--rollback-on-failure"], marks=pytest.mark.slow)]
)
def test_an_upgrade_into_a_crash_loop_is_rolled_back(site, either_helm, properties, flags):
    def chart(annotations, other):
        web = workload(strategy={"rollingUpdate": {"maxUnavailable": 1}})
        web["spec"]["template"]["metadata"]["annotations"] = annotations
        site.chart({"web.yaml": to_yaml(web), "other.yaml": config_map(other)})

    declare(site, properties)
    chart({}, "old")
    site.up("--no-wait")
    chart({"sandbox.kubewright.dev/fail": "crash"}, "new")
    assert "exited with code 1" in site.up("--timeout", "8s", *flags, code=1).stderr
    assert site.names("configmaps") == ["configmap/old"]
    assert "annotations" not in site.get("deployment", "web")["spec"]["template"]["metadata"]
    chart({}, "old")
    assert site.plan() == []


@pytest.mark.usefixtures("either_helm")
def test_an_upgrade_leaves_a_filled_placeholder(site):
    site.chart({"tls.yaml": secret("tls", cert="", note="{{ .Values.note }}"), "ca.yaml": config_map("ca", '{ca: ""}')})
    declare(site, "values: {note: a}")
    site.up("--no-wait")
    site.kubectl("patch", "secret/tls", "--field-manager=rotator", "-p", '{"stringData": {"cert": "issued"}}')
    site.kubectl("patch", "configmap/ca", "--field-manager=rotator", "-p", '{"data": {"ca": "issued"}}')
    declare(site, "values: {note: b}")
    site.up("--no-wait")
    assert (site.secret("tls"), site.get("cm", "ca")["data"]) == ({"cert": "issued", "note": "b"}, {"ca": "issued"})
