"""A chart through its life: revisions, renames, restores, other stacks, and what may not be lost or shown."""

import pytest
from support.charts import config_map, deployment, hook, secret
from support.released import released_environment

HOOKED = {
    "db.yaml": config_map("db", "{v: '{{ .Values.v }}' }"),
    "init.yaml": hook("init", "post-install"),
    "wipe.yaml": hook("wipe", "pre-delete"),
}


def uid(site, name, kind="configmap"):
    return site.get(kind, name)["metadata"]["uid"]


def test_the_revision_continues_from_helms_and_notes_follow_each_upgrade(site):
    site.chart({"a.yaml": config_map("at-{{ .Release.Revision }}"), "NOTES.txt": "This is\n{{ .Release.Revision }}."})
    site.helm("install", "app", "./chart")
    site.helm("upgrade", "app", "./chart")
    assert "This is" not in site.up("--adopt").stderr
    assert site.names("configmaps") == ["configmap/at-2"]
    (site.folder / "two.yaml").write_text("a: 1\n---\nb: 2\n")
    assert "3." in site.up("--values", "two.yaml").stderr.split()
    assert site.names("configmaps") == ["configmap/at-3"]
    assert site.plan("--set", "a=1,b=2") == ["create ConfigMap at-4", "delete ConfigMap at-3"]
    site.kubectl("delete", "secret", next(name for name in site.kubectl("get", "secrets").split() if "vault" in name))
    assert site.plan("--values", "two.yaml") == []


def test_an_unchanged_run_does_not_put_back_what_only_an_install_renders(site):
    site.chart({"a.yaml": config_map("a", "{b: c{{ if .Release.IsInstall }}, policy: Ignore{{ end }} }")})
    site.up()
    assert site.plan() == []
    site.kubectl("patch", "cm", "a", "--field-manager=controller", "-p", '{"data": {"policy": "Fail"}}')
    site.up()
    assert site.get("cm", "a")["data"] == {"b": "c", "policy": "Fail"}


def test_a_rename_runs_no_hook_and_the_values_outlive_the_chart(site):
    site.chart(HOOKED | {"s.yaml": secret("s", p="{{ uuidv4 | sha256sum }}")})
    chart = "resources: {%s: {type: 'kubernetes:helm.sh/v4:Chart', properties: {chart: chart}}}"
    site.program(chart % "db")
    site.up()
    before = uid(site, "init"), site.secret("s")
    site.program(chart % "database")
    assert "(pre-delete)" not in site.up().stdout
    assert (uid(site, "init"), site.secret("s")) == before

    site.program("resources: {other: {type: 'kubernetes:core/v1:ConfigMap'}}")
    assert "(pre-delete)" in site.up().stdout
    assert site.names("configmaps,secrets") == ["configmap/other"]
    site.program(chart % "database")
    assert "(post-install)" in site.up().stdout
    assert site.secret("s") == before[1]


def test_no_hook_runs_when_another_stack_adopts_the_objects(site):
    site.chart(HOOKED)
    site.up()
    before = uid(site, "init")
    site.up("--stack", "new", "--adopt")
    assert "pre-delete hooks of app do not run" in site.destroy().stderr
    assert (uid(site, "init"), site.names("configmaps")) == (before, ["configmap/db", "configmap/init"])


@pytest.mark.parametrize("remedy", [["state rebind"], ["state forget", "--cluster", ".", "--yes"]])
def test_install_hooks_do_not_run_again_in_a_restored_cluster(site, remedy):
    site.chart(HOOKED)
    (site.folder / "kubewright.yaml").write_text("name: app\nstate: file:state.json\n")
    site.up()
    before, state = uid(site, "init"), site.folder / "state.json"
    state.write_text(state.read_text().replace(uid(site, "kube-system", "namespace"), "another-cluster"))
    assert "state rebind" in site.up(code=1).stderr
    site.kw(*remedy)
    site.up()
    assert uid(site, "init") == before


def test_an_object_may_become_a_hook_and_a_hook_an_object(site):
    site.chart({"a.yaml": config_map("a"), "b.yaml": config_map("b", annotations="{{ toJson .Values.marks }}")})
    site.up()
    site.up("--set", r"marks.helm\.sh/hook=pre-upgrade")
    assert site.get("cm", "b")["metadata"]["annotations"] == {"helm.sh/hook": "pre-upgrade"}
    site.up()
    assert "annotations" not in site.get("cm", "b")["metadata"]
    assert site.plan() == []


def test_a_target_inside_a_chart_does_not_leave_its_hooks_or_configuration_behind(site):
    web = deployment(annotations="{sum: {{ include `app/templates/db.yaml` . | sha256sum }} }")
    migration = "{{ if .Values.migrate }}\n" + hook("migrate", "pre-upgrade") + "{{ end }}"
    site.chart(HOOKED | {"web.yaml": web, "migrate.yaml": migration})
    site.up("--no-wait")
    target, both = ["--target", "Deployment/web"], ["--target", "Deployment/web", "--target", "ConfigMap/db"]
    assert "a change to ConfigMap" in site.kw("plan", "--set", "v=2", *target, code=1).stderr
    assert "hooks that run before it" in site.kw("plan", "--set", "v=2,migrate=true", *both, code=1).stderr
    assert sorted(site.plan("--set", "v=2", *both)) == ["update ConfigMap db", "update Deployment web"]


def test_regenerating_a_value_in_a_secret_needs_consent_even_after_a_run_that_left_it_out(site):
    passwords = "{{ range until (int .Values.n) }}{{ uuidv4 }},{{ end }}"
    site.chart({"s.yaml": secret("s", all=passwords), "c.yaml": config_map("c", "{v: '{{ .Values.n }}' }")})
    assert "data.all gets a new generated value" in site.up("--set", "n=2").stdout
    before = site.secret("s")
    site.up("--set", "n=3", "--target", "ConfigMap/c")
    refused = site.up("--set", "n=3", code=1)
    assert "data.all is regenerated" in refused.stdout
    assert "--allow-data-loss" in refused.stderr
    assert site.secret("s") == before
    site.up("--set", "n=3", "--allow-data-loss")
    assert site.secret("s")["all"].count(",") == 3


def test_a_saved_plan_names_the_same_random_job_as_the_run(site):
    site.chart({"job.yaml": hook("job-{{ randAlphaNum 5 | lower }}", "post-install,post-upgrade", kind="Job")} | HOOKED)
    site.up()
    site.kw("plan", "--set", "v=2", "--out", "plan.json")
    assert "(post-upgrade)" in site.up("--set", "v=2", "--plan", "plan.json").stdout


@pytest.mark.parametrize("type_", ["v4:Chart", "v3:Release"])
def test_an_encoded_secret_shows_nowhere_even_behind_a_post_renderer(site, type_):
    data = "{url: '{{ urlquery .Values.token }}', twice: {{ b64enc .Values.token | b64enc }}, v: '{{ .Values.v }}' }"
    site.chart({"c.yaml": config_map("c", data), "NOTES.txt": "Use {{ b32enc .Values.token }}"})
    reader = "  c: {type: 'kubernetes:core/v1:ConfigMap', get: {id: c, from: '${app}'}}\noutputs: {data: '${c.data}'}\n"
    renderer = "postRenderer: {command: sed, args: ['s/twice:/moved:/']}"

    def run(token, *command, code=0):
        inputs = f"chart: chart, values: {{token: '${{token}}', v: v{len(token)} }}, {renderer}"
        site.declare(inputs, type_, reader + "config: {token: {type: string, secret: true}}")
        result = site.kw(*command, env={"KUBEWRIGHT_SECRET_TOKEN": token}, code=code)
        return result.stdout + result.stderr

    printed = run("q z", "up", "--yes")
    assert "Use (hidden)" in printed
    old = site.get("cm", "c")["data"]
    printed += run("q z&", "plan", "--json") + run("q z", "state export")
    site.kubectl("patch", "cm", "c", "-p", '{"data": {"moved": "drifted"}}')
    printed += run("q z", "plan")
    site.chart({"bad.yaml": config_map("bad\n  labels: {a: '{{ urlquery .Values.token }}!' }")})
    printed += run("q z", "plan", code=1)
    assert '"v4"' in printed
    assert [text for text in ("q+z", old["moved"]) if text in printed] == []


def test_a_vault_of_format_1_plans_empty_and_keeps_its_values(site):
    checksum = "{sum: {{ include `app/templates/s.yaml` . | sha256sum }} }"
    values = {"url": "db://{{ randAlphaNum 16 }}@{{ .Values.host }}", "hash": "{{ htpasswd `admin` `given` }}"}
    salted = "{{ if not .Values.plain }}\n" + secret("salted", digest="{{ uuidv4 | sha256sum }}") + "{{ end }}"
    site.chart({"s.yaml": secret("s", **values), "t.yaml": salted, "web.yaml": deployment(annotations=checksum)})
    site.up("--no-wait", env=released_environment(site.folder, site.kubeconfig))
    before = site.secret("s")
    assert "No changes" in site.up("--no-wait").stdout
    assert "data.digest is regenerated" in site.up("--set", "host=new", code=1).stdout
    site.up("--no-wait", "--set", "host=new,plain=true")
    assert site.secret("s") == before | {"url": before["url"] + "new"}
