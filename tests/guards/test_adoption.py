"""What someone else made is neither taken nor deleted without leave."""

import os
import pty
import subprocess

import pytest
from guards.shop import CLAIM, chart_and_release, hook, plain
from support.stacks import claim, config_map, deployment, events_of, job
from support.waiting import eventually

FAILING_JOB = job("verify", annotations={"sandbox.kubewright.dev/fail": "exit"})


@pytest.mark.parametrize(("undo", "verb"), [("atomic", "install"), ("atomic", "upgrade"), ("cleanupOnFail", "upgrade")])
def test_helm_undoes_a_failed_adoption_without_deleting_what_was_there(shop, undo, verb):
    web = deployment("web")
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    running = {("Deployment", "web"): web, (CLAIM, "data"): claim("data")}
    uids = {place: shop.create(manifest)["metadata"]["uid"] for place, manifest in running.items()}
    if verb == "upgrade":
        shop.declare("Release", config_map("settings"))
        shop.up()
    eventually(lambda: shop.get("Deployment", "web")["status"].get("availableReplicas"))

    objects = [config_map("settings"), *running.values(), hook(FAILING_JOB, f"post-{verb}")]
    shop.declare("Release", *objects, properties={undo: True})
    result = shop.up("--adopt", code=1)

    assert {place: shop.uid(*place) for place in running} == uids
    # A refusal before the first write is as good as a careful undo, if it names the setting.
    assert shop.get("Job", "verify") or undo in result.stderr, result.stderr


@chart_and_release
def test_a_rollback_does_not_delete_what_the_run_adopted(shop, source):
    uid = shop.create(deployment("web"))["metadata"]["uid"]
    verify = plain(FAILING_JOB, dependsOn=["${app}"])
    shop.write(shop.resources(source, [deployment("web")]) | {"verify": verify})
    result = shop.kw("up", "--yes", "--json", "--timeout", "60s", "--adopt", "--rollback-on-failure", code=1)

    assert shop.uid("Deployment", "web") == uid
    assert "verify" in [event["name"] for event in events_of(result) if event["event"] == "failed"]


@pytest.mark.parametrize("source", ["plain", "Chart", "Release"])
def test_adopt_false_holds_under_the_adopt_flag(shop, source):
    theirs = shop.create(config_map("settings", owner="them"))
    shop.declare(source, config_map("settings", owner="us"), adopt=False)
    assert "settings" in shop.up("--adopt", code=1).stderr
    assert shop.get("ConfigMap", "settings") == theirs


def up_at_a_terminal(shop, args, while_asked):
    """Run `up`, call `while_asked` once it has asked to go ahead, and agree. Return its exit code and its output."""
    keyboard, terminal = pty.openpty()
    with (
        open(keyboard, "wb", buffering=0) as keys,
        open(terminal, "rb") as stdin,
        subprocess.Popen(
            [*shop.command, "up", "--no-wait", "--timeout", "60s", *args],
            cwd=shop.folder,
            env=os.environ | shop.env | {"KUBECONFIG": str(shop.kubeconfig)},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
    ):
        try:
            output = b""
            while b"[y/N]" not in output:
                more = process.stdout.read1()
                assert more, f"it ended without asking:\n{output.decode()}"
                output += more
            while_asked()
            keys.write(b"y\n")
            output += process.stdout.read()
            return process.wait(), output.decode()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("source", "role", "args"),
    [
        ("plain", "object", []),
        ("Chart", "hook", []),
        ("Release", "hook", []),
        # Helm itself refuses an object that it did not make, unless it is told to take ownership.
        ("Release", "object", ["--adopt"]),
    ],
)
def test_an_object_that_appears_while_the_prompt_is_open_is_left_alone(shop, source, role, args):
    # The two have no field in common, so no conflict of field managers stands in the way.
    ours, theirs = config_map("contested", ours="1"), {}
    shop.declare(source, config_map("settings"), hook(ours) if role == "hook" else ours)
    code, output = up_at_a_terminal(shop, args, lambda: theirs.update(shop.create(config_map("contested", theirs="1"))))
    assert shop.get("ConfigMap", "contested") == theirs
    assert code == 1 and "Traceback" not in output, output

    shop.declare("plain", config_map("other"))
    shop.up()
    assert shop.get("ConfigMap", "contested") == theirs
