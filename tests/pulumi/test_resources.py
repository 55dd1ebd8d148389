"""Pulumi's resources, options and components, through its real Python SDK."""

import asyncio
import json
import os
import stat
import subprocess
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.charts import config_map, hook, secret, write_chart
from support.commands import KUBEWRIGHT
from support.stacks import deployment, job, thing, widgets
from support.waiting import eventually

from kubewright.api import KubewrightError
from kubewright.graph.events import Started
from kubewright.hosts.pulumi.tcp_proxy import tcp_proxy_to

QUICK = {"wait": False, "timeout": 60}


def commands_in(page):
    """The arguments of each command in its first block."""
    block = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8").split("```sh\n")[1].partition("```")[0]
    return [line.split()[1:] for line in block.splitlines()]


def test_a_preview_is_told_only_what_is_sure(project):
    project.write("""
        spec = {"ports": [{"port": 80}], "type": "NodePort" if config.get("open") else None}
        service = Service("web", metadata={"name": "web"}, spec=spec)
        ConfigMap("defaulted", metadata={"name": "defaulted", "creation_timestamp": "never", "uid": "theirs"},
                  data={"affinity": service.spec["session_affinity"]})
        ConfigMap("allocated", metadata={"name": "allocated"}, data={"ip": service.spec["cluster_ip"]})
        Service.get("read", service.id)
        service.metadata.apply(lambda metadata: ConfigMap("hidden", metadata={"name": "hidden"}))
    """)
    changes = {change.name: change for change in project.stack().plan().changes}
    assert {name: change.action for name, change in changes.items()} == {
        "web": "create",
        "defaulted": "create",
        "allocated": "deferred",
    }
    assert changes["defaulted"].manifest["data"] == {"affinity": "None"}
    project.stack().up(**QUICK)
    changes = project.stack(open=True).plan().changes
    assert {change.name: change.action for change in changes} == {"web": "update", "hidden": "deferred"}


def test_components_transforms_and_secrets(project, live, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SECRET_TOKEN", "battery-staple")
    templates = {
        "token.yaml": config_map("{{ .Release.Name }}", '{hash: "{{ .Values.token | sha256sum }}"}'),
        "generated.yaml": secret("{{ .Release.Name }}", password="{{ randAlphaNum 20 }}"),
        "farewell.yaml": hook("{{ .Release.Name }}-farewell", "pre-delete"),
    }
    write_chart(project.folder / "chart", templates)
    (project.folder / "base").mkdir()
    for name in ("file-v2.yaml", "file-v1.yaml", "base/kustomized.yaml"):
        (project.folder / name).write_text(config_map(Path(name).stem))
    (project.folder / "base/kustomization.yaml").write_text("resources: [kustomized.yaml]\n")
    project.write(f"""
        def label(arguments):
            if "metadata" in arguments.props:
                arguments.props["metadata"]["labels"] = {{"team": "shop"}}
            return pulumi.ResourceTransformResult(arguments.props, arguments.opts)

        values, namespace = {{"token": config.require_secret("token")}}, "{project.namespace}"
        labelled = pulumi.ResourceOptions(transforms=[label])
        pulumi.log.debug("a trifle")
        pulumi.log.warn("mind the step")
        file = k8s.yaml.v2.ConfigFile("file", file="file-v2.yaml", opts=labelled)
        k8s.yaml.ConfigFile("old-file", file="file-v1.yaml", opts=labelled)
        k8s.kustomize.v2.Directory("directory", directory="base")
        k8s.helm.v4.Chart("new", chart="./chart", values=values)
        old = k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts("chart", namespace=namespace, values=values))
        release = k8s.helm.v3.Release("released", chart="./chart", values=values)
        read = ConfigMap.get("read", pulumi.Output.concat(release.status.namespace, "/", release.status.name))
        pulumi.export("child", file.resources[0].metadata["name"])
        pulumi.export("old", old.get_resource("v1/ConfigMap", "old", namespace).metadata["name"])
        pulumi.export("read", read.metadata["name"])
    """)
    events = []
    project.stack(events.append).up(timeout=60)
    assert "mind the step" in repr(events) and "a trifle" not in repr(events)
    outputs = project.stack().outputs(show_secrets=True)
    maps = live("configmaps")
    assert maps.keys() == {"file-v2", "file-v1", "kustomized", "new", "old", outputs["read"]}
    assert (outputs["child"], outputs["old"], outputs["read"][:9]) == ("file-v2", "old", "released-")
    assert [name for name, item in maps.items() if item["metadata"]["labels"].get("team")] == ["file-v1", "file-v2"]
    hidden = ["battery-staple", maps["old"]["data"]["hash"], live("secrets")["old"]["data"]["password"]]
    assert [text for text in hidden if text in repr([events, project.stack().render()])] == []
    assert project.stack().plan().changes == ()


def test_custom_resources_patches_providers_and_random_values(project, live, kubectl, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(project.folder / "the-real-one"))  # The SDK hands it to every provider.
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    for _ in range(20):  # As deep as those of Argo and Istio.
        schema = schema | {"properties": {"inner": schema}}
    crd, widget = widgets(schema)
    kubectl("create", "configmap", "theirs", "-n", project.namespace)
    program = f"""
        import pulumi_random as random
        from pulumi_kubernetes.apiextensions import CustomResource

        there = pulumi.ResourceOptions(provider=k8s.Provider("there", namespace="{project.namespace}"))
        group = k8s.yaml.v2.ConfigGroup("crd", objs=[{crd!r}])
        pulumi.export("schema", group.resources[0].spec["versions"][0]["schema"].apply(str))
        version = "{widget("first")["apiVersion"]}"
        CustomResource("first", api_version=version, kind="Widget", spec={{"size": 3}}, opts=there)
        k8s.core.v1.ConfigMapPatch("patch", metadata={{"name": "theirs"}}, data={{"mode": "patched"}})
        password = random.RandomPassword(NAME, length=20, opts=pulumi.ResourceOptions(aliases=ALIASES))
        suffix = random.RandomId("suffix", byte_length=4)
        name = suffix.hex.apply("login-{{}}".format)
        Secret("login", metadata={{"name": name}}, string_data={{"password": password.result}})
        ConfigMap(NAME, opts=pulumi.ResourceOptions(aliases=ALIASES, protect=True))
        pulumi.export("password", password.result)
    """

    def declare(name, aliases):
        return project.write(program.replace("NAME", repr(name)).replace("ALIASES", aliases)).stack()

    declare("before", "[]").up(**QUICK)
    assert "x_kubernetes_preserve_unknown_fields" in project.stack().outputs()["schema"]
    ((name, login),) = live("secrets").items()
    assert len(name) == len("login-") + 8 and live("configmaps")["theirs"]["data"] == {"mode": "patched"}
    assert b64decode(login["data"]["password"]).decode() == project.stack().outputs(show_secrets=True)["password"]
    assert [item["spec"] for item in live(crd["metadata"]["name"]).values()] == [{"size": 3}]
    assert declare("after", "[pulumi.Alias(name='before')]").up(**QUICK).done == {}
    assert declare("after", "[]").plan().changes == ()
    with pytest.raises(KubewrightError, match="it is protected"):
        project.stack().destroy(allow_data_loss=True)
    kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


def test_a_stack_reference_and_a_rollback(project, live):
    project.write("""
        if config.get("level"):
            ConfigMap("settings", data={"level": config.get("level")})
            pulumi.export("token", pulumi.Output.secret("battery-staple"))
        else:
            other = pulumi.StackReference("acme/shop/default")
            ConfigMap("copy", metadata={"name": "copy"}, data={"token": other.require_output("token")})
    """)
    for level in ("info", "debug"):
        project.stack(level=level).up(**QUICK)
    (change,) = project.stack(stack="other").plan().changes
    assert change.manifest["data"] == {"token": "(hidden)"}
    project.stack().rollback(**QUICK)
    assert [item["data"] for item in live("configmaps").values()] == [{"level": "info"}]


def test_another_provider_is_refused_by_name_and_line(project, live):
    project.write("""\
        class Bucket(pulumi.CustomResource):  # As a provider's SDK has it, with two calls before the base class.
            def __init__(self, name): self._internal_init(name)
            def _internal_init(self, name): super().__init__("aws:s3/bucket:Bucket", name)
        ConfigMap("first")
        Bucket("logs")
    """)
    with pytest.raises(KubewrightError, match=r"__main__.py:9: logs: aws:s3/bucket:Bucket needs Pulumi's aws provider"):
        project.stack().up(**QUICK)
    assert live("configmaps") == {}


def test_a_program_that_exits_early_prunes_nothing(project):
    project.write('import os\nConfigMap("first")\nos._exit(0)')
    with pytest.raises(KubewrightError, match="exited before its end"):
        project.stack().plan()


def test_what_appears_late_is_guarded_and_may_not_wait_for_ever(project, kubectl):
    kubectl("create", "configmap", "theirs", "-n", project.namespace)
    project.write("""
        late = {"name": "theirs"} if config.get("taken") else {"name": "lost", "namespace": "no-such-namespace"}
        first = ConfigMap("first", data=config.get_object("taken"))
        first.metadata.apply(lambda _: ConfigMap("late", metadata=late))
    """)
    with pytest.raises(KubewrightError, match="its namespace no-such-namespace does not exist"):
        project.stack().up(wait=False, timeout=2)
    with pytest.raises(KubewrightError, match="--adopt"):
        project.stack(taken={"a": "b"}).up(**QUICK)


def test_a_removal_is_guarded_before_any_write_although_a_value_is_unknown(project, live):
    project.write("""
        settings = ConfigMap("settings", metadata={"name": "settings"}, data={"level": config.get("level")})
        protected = pulumi.ResourceOptions(protect=True)
        settings.metadata.apply(lambda _: ConfigMap("hidden", metadata={"name": "hidden"}, opts=protected))
        if config.get("level") != "none":
            ConfigMap("guarded", opts=protected)
        if config.get("level") == "info":
            ConfigMap("leaving", metadata={"name": "leaving"})
    """)
    project.stack(level="info").up(**QUICK)
    with pytest.raises(KubewrightError, match=r"guarded-\w+: .*protected"):
        project.stack(level="none").up(**QUICK)
    assert live("configmaps")["settings"]["data"] == {"level": "info"}
    plan = project.stack(level="debug").plan(save_to=project.folder / "saved")
    actions = {change.name: change.action for change in plan.changes}
    assert actions == {"settings": "update", "hidden": "deferred", "leaving": "delete"}
    project.stack(level="debug").up(saved_plan=project.folder / "saved", **QUICK)
    assert "leaving" not in live("configmaps") and "hidden" in live("configmaps")


@pytest.mark.slow
def test_the_plan_sees_what_happened_to_the_cluster_while_the_program_ran(project, kubectl):
    project.write("""
        settings = ConfigMap("settings", metadata={"name": "settings"}, data={"level": "info"})
        settings.id.apply(lambda _: pulumi.log.warn("answered"))
        if config.get("extra"):
            ConfigMap("extra", metadata={"name": "extra"})
    """)

    def meddle(event):
        if "answered" in repr(event):
            kubectl("patch", "configmap/settings", "-n", project.namespace, "-p", '{"data": {"level": "debug"}}')
            kubectl("delete", "configmap/extra", "-n", project.namespace)

    project.stack(extra=True).up(**QUICK)
    changes = project.stack(meddle).plan().changes
    assert {change.name: change.action for change in changes} == {"settings": "update", "extra": "forget"}


@pytest.mark.slow
def test_an_exported_resource_is_no_change_in_the_next_plan(project):
    project.write("""
        pulumi.export("absent", ConfigMap("settings").binary_data)
        pulumi.export("namespace", k8s.core.v1.Namespace.get("default", "default"))
    """)
    project.stack().up(**QUICK)
    assert project.stack().plan().outputs == ()


@pytest.mark.slow
def test_a_custom_resource_waits_for_a_crd_that_the_real_run_declares_later(project, live):
    crd, widget = widgets()
    project.write(f"""
        from pulumi_kubernetes.apiextensions import CustomResource

        def declare_crd(_=None):
            k8s.yaml.v2.ConfigGroup("crd", objs=[{crd!r}])

        CustomResource("first", api_version="{widget("first")["apiVersion"]}", kind="Widget", spec={{"size": 3}})
        earlier = ConfigMap("earlier")
        declare_crd() if pulumi.runtime.is_dry_run() else earlier.id.apply(declare_crd)
    """)
    events = []
    project.stack(events.append).up(**QUICK)
    started = [event.key.kind for event in events if isinstance(event, Started)]
    assert started.index("CustomResourceDefinition") < started.index("Widget")
    assert len(live(crd["metadata"]["name"])) == 1
    project.stack().destroy(wait=False)


@pytest.mark.slow
def test_a_job_that_was_collected_is_answered_as_complete(project, live):
    project.write(f"""
        migration = k8s.batch.v1.Job("migrate", spec={job("migrate", {"ttlSecondsAfterFinished": 0})["spec"]!r})

        def go_on(status):
            if any((found["type"], found["status"]) == ("Complete", "True") for found in status["conditions"]):
                ConfigMap("migrated", metadata={{"name": "migrated"}})

        migration.status.apply(go_on)
    """)
    project.stack().up(timeout=60)
    eventually(lambda: not live("jobs"))
    plan = project.stack().plan()
    assert plan.changes == () and "migrated" in [change.name for change in plan.unchanged]


@pytest.mark.slow
@pytest.mark.parametrize("levels", [["info"], ["info", "debug"]], ids=["unmarked", "marked"])
def test_an_alias_of_a_config_map_restarts_nothing_and_its_next_change_does(project, live, levels):
    project.write(f"""
        aliases = [pulumi.Alias(name="before")] if config.get("name") == "after" else []
        options = pulumi.ResourceOptions(aliases=aliases)
        settings = ConfigMap(config.get("name"), data={{"level": config.get("level")}}, opts=options)
        source = {{"configMapRef": {{"name": settings.metadata["name"]}}}}
        spec = {deployment("web")["spec"]!r}
        spec["template"]["spec"]["containers"][0]["envFrom"] = [source]
        k8s.apps.v1.Deployment("web", metadata={{"name": "web"}}, spec=spec)
    """)
    for level in levels:
        project.stack(name="before", level=level).up(**QUICK)
    assert project.stack(name="after", level=level).plan().changes == ()
    template = live("deployments")["web"]["spec"]["template"]
    project.stack(name="after", level="trace").up(**QUICK)
    assert live("deployments")["web"]["spec"]["template"] != template


@pytest.mark.slow
def test_a_python_program_ends_when_the_engine_is_killed(project):
    project.write("""
        import os, pathlib, time
        pathlib.Path("starting").write_text(str(os.getpid()))
        os.rename("starting", "pid")
        time.sleep(3600)
    """)
    with subprocess.Popen([*KUBEWRIGHT, "render"], cwd=project.folder) as engine:
        try:
            eventually((project.folder / "pid").exists)
            program = psutil.Process(int((project.folder / "pid").read_text()))
        finally:
            engine.kill()

    def has_ended():
        try:
            return program.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        eventually(has_ended)
    finally:
        with suppress(psutil.NoSuchProcess):
            program.kill()


def test_only_the_user_can_reach_the_protocol(project):
    project.write("""
        import os, pathlib
        address = os.environ["PULUMI_MONITOR"]
        ConfigMap("facts", data={"scheme": address[:5], "mode": str(pathlib.Path(address[7:]).parent.stat().st_mode)})
    """)
    ((facts),) = project.stack().render()
    assert facts["data"]["scheme"] == "unix:" and stat.S_IMODE(int(facts["data"]["mode"])) == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user")
def test_the_port_for_java_turns_other_users_away(tmp_path):
    async def greet(_, writer):
        writer.write(b"welcome")
        writer.close()

    async def heard_by(user):
        async with await asyncio.start_unix_server(greet, tmp_path / "s"), tcp_proxy_to(tmp_path / "s") as address:
            read = f"cat < /dev/tcp/{address.replace(':', '/')}"
            client = await asyncio.create_subprocess_exec(
                "bash", "-c", read, user=user, cwd="/", stdout=subprocess.PIPE
            )
            return (await client.communicate())[0], client.returncode

    assert [asyncio.run(heard_by(user)) for user in ("root", "nobody")] == [(b"welcome", 0), (b"", 0)]


def test_a_running_stack_is_taken_over_with_every_uid(project, live, kubectl, kw):
    """The objects and the export are as Pulumi's Kubernetes provider leaves them."""
    password = "ChosenByPulumi123456"
    named = {"annotations": {"pulumi.com/autonamed": "true"}}
    web = deployment("web-0a1b2c3d", named, envFrom=[{"configMapRef": {"name": "settings-5f8a1c2d"}}])
    objects = {
        "kubernetes:core/v1:ConfigMap::settings": thing("v1", "ConfigMap", "settings-5f8a1c2d", named, data={"a": "b"}),
        "kubernetes:core/v1:Secret::login": thing(
            "v1", "Secret", "login", data={"password": b64encode(password.encode()).decode()}
        ),
        "kubernetes:apps/v1:Deployment::web": web,
    }
    resources = [
        {
            "urn": "urn:pulumi:prod::shop::random:index/randomPassword:RandomPassword::db",
            "type": "random:index/randomPassword:RandomPassword",
            "custom": True,
        }
    ]
    for key, manifest in objects.items():
        kubectl(
            "apply",
            "--server-side",
            "--field-manager=pulumi-kubernetes-1a2b3c4d",
            "-n",
            project.namespace,
            "-f",
            "-",
            input=manifest,
        )
        identity = {
            "urn": f"urn:pulumi:prod::shop::{key}",
            "id": f"{project.namespace}/{manifest['metadata']['name']}",
        }
        resources.append(identity | {"type": key.partition("::")[0], "custom": True, "inputs": manifest})
    (project.folder / "stack.json").write_text(json.dumps({"deployment": {"resources": resources}}))
    project.write(f"""
        import pulumi_random as random
        settings = ConfigMap("settings", data={{"a": "b"}})
        password = random.RandomPassword("db", length=20)
        Secret("login", metadata={{"name": "login"}}, string_data={{"password": password.result}})
        spec = {web["spec"]!r}
        spec["template"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"] = settings.metadata["name"]
        k8s.apps.v1.Deployment("web", spec=spec)
    """)

    def state():
        found = live("configmaps") | live("secrets") | live("deployments")
        return {name: (item["metadata"]["uid"], item.get("data"), item.get("spec")) for name, item in found.items()}

    before = state()
    _, pin, adopt, _ = commands_in("how-to/moving-in.md")
    said = kw(*pin, cwd=project.folder).stdout
    assert "KUBEWRIGHT_SECRET_DB" in said and password not in (project.folder / "kubewright.prod.pins.json").read_text()
    with pytest.raises(KubewrightError, match="KUBEWRIGHT_SECRET_DB"):
        project.stack(stack="prod").plan(adopt=True)
    kw(*adopt, "-n", project.namespace, "--no-wait", cwd=project.folder, env={"KUBEWRIGHT_SECRET_DB": password})
    assert state() == before and project.stack(stack="prod").plan().changes == ()


def test_the_commands_of_the_manual(project, kw):
    project.write('ConfigMap("settings")').folder.rename(project.folder.with_name("shop"))
    shown = [
        kw(*words, "-n", project.namespace, cwd=project.folder.parent).stdout
        for words in commands_in("how-to/pulumi.md")
    ]
    assert "1 create" in shown[0] and "1 created" in shown[1] and "1 deleted" in shown[2]
