"""Hooks: their order, their delete policies, failures, and runs that are killed."""

import json

import pytest
from support.charts import config_map, deployment, hook
from support.proxy import DROP, LOSE_REPLY

from kubewright.helm.hooks import hooks_for
from kubewright.manifest.documents import read_yaml

MAIN = {"main.yaml": config_map("main", '{v: "{{ .Values.v }}" }')}
FAILS = "{{ if .Values.fail }}sandbox.kubewright.dev/fail: exit, sandbox.kubewright.dev/log: no such table{{ end }}"


def writes(proxy):
    """`+name` for each apply and `-name` for each delete since the last call, less the stack's bookkeeping."""
    found = [(seen.method, seen.path.rpartition("/")[2]) for seen in proxy.writes if seen.method in ("PATCH", "DELETE")]
    proxy.reset()
    return " ".join("-+"[method == "PATCH"] + name for method, name in found if not name.startswith("kubewright"))


def test_hooks_are_ordered_by_weight_and_then_name():
    texts = [
        hook("b", "pre-install"),
        hook("late", "post-install, PRE-INSTALL", weight=10),
        hook("a", "pre-install", weight="junk"),
        hook("early", "pre-install", weight=-5),
        hook("nine", "pre-install", weight=9),
        hook("unknown", "pre-install,crd-install"),
        hook("other", "pre-upgrade"),
    ]
    ordered = hooks_for("pre-install", [read_yaml(text, "hook") for text in texts])
    assert [one["metadata"]["name"] for one in ordered] == ["early", "a", "b", "nine", "late"]


def test_hooks_run_by_phase_weight_and_policy_and_only_when_the_chart_changes(site, proxy):
    hooks = [
        hook("account", "pre-install,pre-upgrade", weight=-1, policy="hook-succeeded"),
        hook("migrate", "pre-install,pre-upgrade", kind="Pod", policy="before-hook-creation,hook-succeeded"),
        hook("welcome", "post-install"),
        hook("smoke", "post-install,post-upgrade", kind="Pod", weight=1),
        hook("drain", "pre-delete", kind="Pod", policy="hook-succeeded"),
        hook("sweep", "post-delete"),
        hook("probe", "test", kind="Pod"),
    ]
    site.chart(MAIN | {"hooks.yaml": "---\n".join(hooks)})
    runs = ["run ConfigMap account", "run Pod migrate", "run ConfigMap welcome", "run Pod smoke"]
    assert site.plan() == ["create ConfigMap main", *runs]
    site.up()
    assert writes(proxy) == "+account +migrate -migrate -account +main +welcome +smoke"

    site.kubectl("delete", "configmap", "main")
    site.up()
    assert writes(proxy) == "+main"

    site.up("--set", "v=2", "--no-wait")
    assert writes(proxy) == "+account +migrate -migrate -account +main -smoke +smoke"
    assert site.get("pod", "smoke")["status"]["phase"] == "Succeeded"

    site.up("--set", "v=3", "--no-hooks")
    assert writes(proxy) == "+main"
    assert site.plan("--set", "v=3") == []

    (site.folder / "chart").rename(site.folder / "gone")
    site.destroy()
    assert writes(proxy).startswith("+drain -drain -main +sweep -")
    assert site.names() == []


def test_a_failed_hook_stops_the_chart_and_runs_again(site):
    hooks = [
        hook("account", "pre-install", weight=-1, policy="hook-succeeded"),
        hook("migrate", "pre-install", kind="Job", policy="hook-succeeded", pod_annotations=FAILS),
        hook("upgrade", "pre-upgrade", kind="Pod", policy="hook-failed", pod_annotations=FAILS),
    ]
    site.chart(MAIN | {"hooks.yaml": "---\n".join(hooks)})
    failure = site.up("--set", "fail=true", code=1).stderr
    assert f"Job {site.namespace}/migrate (pre-install)" in failure
    assert "no such table" in failure
    assert site.names("configmaps,jobs") == ["job.batch/migrate"]
    assert "run Job migrate" in site.plan("--set", "fail=true")

    site.up()
    assert site.names("configmaps,jobs") == ["configmap/main"]

    site.up("--set", "fail=true,v=2", code=1)
    assert (site.get("pod", "upgrade"), site.get("cm", "main")["data"]) == (None, {"v": ""})
    assert "did not get to its end" in site.kw("status", code=None).stdout
    assert site.plan() == ["run Pod upgrade"]


def test_install_turns_into_upgrade_only_after_a_success(site):
    hooks = hook("installed", "post-install") + "---\n" + hook("upgraded", "post-upgrade")
    site.chart({"web.yaml": deployment(image="{{ .Values.image }}"), "hooks.yaml": hooks})
    site.up("--set", "image=NOT VALID", code=1)
    assert site.names("configmaps") == []
    site.up("--set", "image=web:1")
    assert site.names("configmaps") == ["configmap/installed"]


def test_what_depends_on_a_chart_waits_for_its_children_and_post_hooks(site):
    slow = 'sandbox.kubewright.dev/start-delay: "0.5"'
    site.chart(
        {
            "web.yaml": deployment(annotations=f"{{ {slow} }}"),
            "hook.yaml": hook("seed", "post-install", kind="Pod", pod_annotations=slow),
        }
    )
    site.program("""
        resources:
          after:
            type: kubernetes:core/v1:ConfigMap
            options: {dependsOn: ["${app}"]}
          app:
            type: kubernetes:helm.sh/v4:Chart
            properties: {chart: ./chart}
            options:
              transforms: [{match: {kind: Pod}, set: {"spec.containers[0].image": "mirror/task:1"}}]
    """)
    events = [json.loads(line) for line in site.up("--json").stdout.splitlines()]
    order = [f"{one['event']} {one['name']}" for one in events if one["event"] in ("started", "done")]
    assert order == ["started web", "done web", "started seed", "done seed", "started after", "done after"]
    assert site.get("pod", "seed")["spec"]["containers"][0]["image"] == "mirror/task:1"


def test_a_post_hook_runs_although_the_objects_are_not_ready_without_it(site, proxy):
    waits = '{pulumi.com/waitFor: "jsonpath={.data.migrated}"}'
    site.chart({"main.yaml": config_map("main", annotations=waits), "hook.yaml": hook("migrate", "post-install")})

    def migrate(_):
        site.kubectl("patch", "configmap", "main", "-p", '{"data": {"migrated": "yes"}}')

    proxy.inject(migrate, method="PATCH", path="/configmaps/migrate", when=lambda seen: seen.writes)
    site.up("--timeout", "12s")
    assert site.get("configmap", "main")["data"] == {"migrated": "yes"}


def test_a_faulty_hook_or_one_that_would_take_anothers_object_stops_the_plan(site):
    site.kubectl("create", "configmap", "theirs")
    typo = hook("typo", "post-install", kind="Pod").replace("restartPolicy", "restartPolcy")
    site.chart(MAIN | {"a.yaml": hook("theirs", "pre-install"), "b.yaml": typo})
    refusal = site.up(code=1).stderr
    assert "theirs (pre-install): it exists already" in refusal
    assert "restartPolcy" in refusal
    assert site.names() == ["configmap/theirs"]


@pytest.mark.parametrize("fate", [DROP, LOSE_REPLY])
def test_a_run_that_is_killed_at_a_hook_converges(site, proxy, fate):
    hooks = [hook(event, event, kind="Pod") for event in ("pre-install", "post-install", "pre-delete", "post-delete")]
    site.chart(MAIN | {"hooks.yaml": "---\n".join(hooks)})

    def killed_at(name, command):
        site.killed(command, proxy, fate, method="PATCH", path=f"/pods/{name}")

    killed_at("pre-install", "up")
    killed_at("post-install", "up")
    site.up()
    assert site.names() == ["configmap/main", "pod/post-install", "pod/pre-install"]
    assert site.plan() == []
    killed_at("pre-delete", "destroy")
    killed_at("post-delete", "destroy")
    site.destroy()
    assert "+pre-delete" not in writes(proxy)
    assert site.names() == []
