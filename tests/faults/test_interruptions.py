"""Signals, locks, and the moments around a stack's beginning and end."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.proxy import DROP, LOSE_REPLY
from support.waiting import eventually


def until_said(process, words):
    said = ""
    while words not in said:
        line = process.stdout.readline()
        assert line, f"it ended without saying {words!r}:\n{said}"
        said += line


def never_ready(world):
    """A Deployment that takes an hour to start, and a ConfigMap that waits for it."""
    file = world.write(web=1, settings=1).folder / "kubewright.yaml"
    program = json.loads(file.read_text())
    web, settings = program["resources"].values()
    web["properties"]["spec"]["template"]["metadata"]["annotations"] = {"sandbox.kubewright.dev/start-delay": "3600"}
    settings["options"] = {"dependsOn": ["${web-0}"]}
    file.write_text(json.dumps(program))


def kill_at(world, proxy, command, fault=DROP, by=signal.SIGKILL, **request):
    with world.started(command, via=proxy) as process:
        proxy.inject(lambda _: process.send_signal(by) or fault, **request)
        said = process.communicate()[0]
    assert process.returncode == (-by if by == signal.SIGKILL else 1), said
    proxy.reset()
    return said


def is_write(seen):
    return seen.writes


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_new_work_saves_state_and_frees_the_lock(world, number):
    never_ready(world)
    with world.started("up") as process:
        until_said(process, "waiting")
        process.send_signal(number)
        said = process.communicate()[0]
    assert (process.returncode, said.splitlines()[-1]) == (1, "Interrupted.")
    assert (world.live(), world.admin(world.lease)) == ({"web": 1}, None)
    assert [run["result"] for run in world.kw("history", "--json").json] == ["interrupted"]


@pytest.mark.parametrize("path", ["/leases", "/secrets"])
def test_a_signal_during_a_write_of_bookkeeping_leaves_no_lock(world, proxy, path):
    world.write(settings=1)
    said = kill_at(world, proxy, "up", LOSE_REPLY, signal.SIGINT, method="POST", path=path)
    assert (said.splitlines()[-1], world.admin(world.lease)) == ("Interrupted.", None)


def test_a_second_signal_ends_a_run_that_cannot_save(world, proxy):
    never_ready(world)
    saving = threading.Event()
    with world.started("up", via=proxy) as process:
        until_said(process, "waiting")
        proxy.inject(lambda _: saving.set() or DROP, path="/secrets", times=None)
        process.send_signal(signal.SIGINT)
        assert saving.wait(60)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert "waiting for the lock" not in world.kw("destroy").stderr
    world.assert_nothing_remains()


def test_a_run_that_loses_its_lock_stops(world, proxy):
    never_ready(world)
    with world.started("up", via=proxy) as process:
        until_said(process, "waiting")
        proxy.reset()
        world.admin(world.lease, "DELETE")
        said = process.communicate()[0]
    assert (process.returncode, "lost its lock" in said, "timed out" in said) == (1, True, False), said
    assert [seen for seen in proxy.writes if "/leases" not in seen.path] == []


def test_a_suspended_run_is_taken_over_and_writes_nothing_on_waking(slow, world, proxy):
    world.write(address=1)
    with world.started("up", via=proxy) as process:
        proxy.inject(lambda _: process.send_signal(signal.SIGSTOP), path="/services/", when=is_write)
        eventually(lambda: world.admin(f"{world.core}/services/address"))
        assert f"(process {process.pid}," in world.write(address=2).kw("up").stderr
        proxy.reset()
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[0]
    assert (process.returncode, "lost its lock" in said) == (1, True), said
    assert [seen for seen in proxy.writes if "/leases" not in seen.path] == []
    world.assert_converged()


def test_a_run_plans_again_after_one_that_died_without_saving(world, proxy):
    """The dead run made an object after the other had found it missing."""
    held, go = threading.Event(), threading.Event()
    with world.write(settings=1).started("up", via=proxy) as first:
        proxy.inject(lambda _: held.set() or (go.wait(60) and first.kill()), path="/configmaps/", when=is_write)
        assert held.wait(60)
        first.send_signal(signal.SIGSTOP)
        with world.write(password=1).started("up") as second:
            until_said(second, "waiting for the lock")
            go.set()
            eventually(lambda: world.admin(world.places["settings"][0]))
            first.wait()
            said = second.communicate()[0]
    assert second.returncode == 0, said
    world.assert_converged()


@pytest.mark.parametrize("store", ["cluster", "file", "s3"])
def test_ten_concurrent_ups_of_a_new_stack_make_it_once(new_world, store, whole):
    if not (whole or store == "cluster"):
        pytest.skip("`make faults` runs it")
    world = new_world(store, makes_namespace=True).write(settings=1, password=1, address=1, web=1)
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: world.kw("up"), range(10)))
    world.assert_converged()
    assert [run["changes"] for run in world.kw("history", "--json").json] == [{"create": 5}]


def test_ten_concurrent_ups_replace_prune_and_run_hooks_once(slow, world):
    world.write(frozen=1, task=1, chart=1, release=1, web=1, patch=1).kw("up")
    world.write(frozen=2, task=2, chart=2, release=2)

    def up(number):
        time.sleep(number / 2)  # So that some plan while another writes.
        world.kw("up")

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(up, range(10)))
    world.assert_converged()
    assert len(world.kw("history", "--json").json) == 2


def test_a_plan_that_another_run_spoils_is_made_again(world, proxy):
    """The other replaces the object between this run's reading it and its dry-run."""
    world.write(frozen=1).kw("up")
    proxy.inject(lambda _: world.kw("up") and None, method="PATCH", path="/configmaps/")
    world.write(frozen=2).kw("up", via=proxy)
    world.assert_converged()


@pytest.mark.parametrize(
    ("command", "request_", "makes_namespace"),
    [
        ("up", {"method": "POST", "path": "/leases"}, True),
        ("up", {"method": "POST", "path": "/secrets", "nth": 2}, False),
        ("destroy", {"method": "DELETE", "path": "/leases"}, False),
    ],
)
def test_destroy_clears_what_a_run_left_without_state(new_world, proxy, command, request_, makes_namespace):
    world = new_world(makes_namespace=makes_namespace).write(settings=1)
    if command == "destroy":
        world.kw("up")
    kill_at(world, proxy, command, **request_)
    world.kw("destroy", "--no-wait")
    assert "deletionTimestamp" in world.admin(world.core)["metadata"] if makes_namespace else not world.remains()


@pytest.mark.parametrize("then", ["up", "destroy"])
def test_what_a_killed_upgrade_of_a_release_made_does_not_stay(new_world, proxy, then):
    world = new_world(makes_namespace=then == "destroy").write(release=1)
    world.kw("up")
    world.write(release=2)
    kill_at(world, proxy, "up", method="DELETE", path="/secrets/released-1", when=lambda one: one.writes)
    said = world.write(release=3).kw(then, "--no-wait").stdout
    assert all(f"- Secret {world.namespace}/released-{version}" in said for version in (1, 2)), said
    assert [name for name in world.remains() if "released-" in name] == ["secrets/released-3"] * (then == "up")


def test_an_emptied_state_file_still_leads_to_the_vault(new_world, proxy):
    world = new_world("file").write(settings=1)
    world.kw("up")
    kill_at(world, proxy, "destroy", method="DELETE", path="/secrets/")
    world.kw("destroy")
    assert world.remains() == []


@pytest.mark.parametrize("store", ["cluster", "file"])
@pytest.mark.parametrize("command", ["up", "destroy"])
def test_a_run_waits_for_a_state_namespace_that_is_going(slow, new_world, proxy, store, command):
    world = new_world(store, makes_namespace=True).write(settings=1)
    world.kw("up")
    world.admin(world.core, "PATCH", {"metadata": {"finalizers": ["example.com/slow"]}})
    kill_at(
        world, proxy, "destroy", LOSE_REPLY, method="DELETE", when=lambda one: one.writes and one.path == world.core
    )
    eventually(lambda: "deletionTimestamp" in world.admin(world.core)["metadata"])
    with world.started(command) as process:
        until_said(process, "waiting until the namespace")
        world.admin(world.core, "PATCH", {"metadata": {"finalizers": None}})
        said = process.communicate()[0]
    assert process.returncode == 0, said
    world.assert_converged() if command == "up" else world.assert_nothing_remains()


def test_objects_are_made_again_after_the_namespace_or_crd_that_is_taking_them(slow, world):
    world.write(annex=1, widget=1).kw("up")
    widget, crd = world.places["widget"][0], world.crd
    world.admin(widget, "PATCH", {"metadata": {"finalizers": ["example.com/slow"]}})
    world.admin(crd, "DELETE")
    world.admin(f"{world.core}-annex", "DELETE")
    with world.started("up") as process:
        until_said(process, "Plan:")
        world.admin(widget, "PATCH", {"metadata": {"finalizers": None}})
        said = process.communicate()[0]
    assert process.returncode == 0, said
    world.assert_converged()
