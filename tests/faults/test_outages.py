"""A network, a server or a disk that fails: a run outlasts what passes, and what lasts never costs state."""

import json
import random
import resource
import subprocess
import sys
import time
from base64 import b64encode

import pytest
from support.commands import KUBEWRIGHT, kubectl_for, kw_for
from support.proxy import DROP, LOSE_REPLY, Answer, Proxy
from support.stacks import ManifestStack, config_map, kubeconfig_with_rights, thing
from support.waiting import eventually

from kubewright.state import lock

PASSING = {
    "dropped": DROP,
    "lost reply": LOSE_REPLY,
    "429": Answer(429, reason="TooManyRequests"),
    "500": Answer(500, "etcdserver: leader changed"),
    "503": Answer(503, body=b"<html>upstream unavailable</html>"),
}
PARTS = ("settings", "password", "frozen", "web", "task", "address", "role", "patch", "chart")
STATE = "kubewright-state.shop.default"


def once_each(choose):
    """Spares a request that has just failed."""
    failed = set()

    def hook(seen):
        request = seen.method, seen.path, str(seen.query), seen.body
        failed.symmetric_difference_update([request])
        if request in failed and not (fault := choose()):
            failed.remove(request)
        return fault if request in failed else None

    return hook


def live_a_life(world, proxy):
    for version in (1, 2):
        world.write(**dict.fromkeys(PARTS, version)).kw("up", via=proxy)
        world.assert_converged()
    world.kw("destroy", via=proxy)
    world.assert_nothing_remains()


def test_a_third_of_all_requests_fail_and_no_run_does(world, proxy):
    chance = random.Random(0)
    proxy.inject(once_each(lambda: chance.choice([*PASSING.values(), *[None] * 10])), times=None)
    live_a_life(world, proxy)


@pytest.mark.parametrize("fault", PASSING)
def test_every_request_fails_once_and_no_run_does(slow, world, proxy, fault):
    proxy.inject(once_each(lambda: PASSING[fault]), times=None)
    live_a_life(world, proxy)


def test_expired_watches_and_pages_start_again(stack, proxy):
    expired = Answer(410, "too old resource version", "Expired")
    ended = json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410}}).encode() + b"\n"
    for fault in (expired, Answer(200, body=ended), lambda _: proxy.cut()):
        proxy.inject(fault, path="/pods", when=lambda seen: "watch" in seen.query)
    delay = {"annotations": {"sandbox.kubewright.dev/start-delay": "2"}}
    container = {"name": "app", "image": "app:1", "readinessProbe": {"tcpSocket": {"port": 80}}}
    pod = thing("v1", "Pod", "slow", delay, spec={"containers": [container]})
    stack.write(pod, config_map("a"), config_map("b")).up("--kubeconfig", proxy.kubeconfig)
    assert sum("watch" in seen.query for seen in proxy.requests if "/pods" in seen.path) > 2

    first_page = {"metadata": {"continue": "old"}, "items": [stack.live("configmap/a")]}
    proxy.inject(Answer(200, body=json.dumps(first_page).encode()), when=lambda seen: seen.path.endswith("/configmaps"))
    proxy.inject(expired, when=lambda seen: "continue" in seen.query)
    assert stack.actions("--kubeconfig", proxy.kubeconfig) == {}
    assert any("continue" in seen.query for seen in proxy.requests)


def test_a_token_that_expires_in_the_middle_is_renewed(stack, proxy):
    config = json.loads(proxy.kubeconfig.read_text())
    real, runs = config["users"][0]["user"]["token"], stack.folder / "runs"
    version = "client.authentication.k8s.io/v1"
    plugin = f"""
import json
with open({str(runs)!r}, "a") as runs:
    runs.write("x")
    print(json.dumps({{"apiVersion": {version!r}, "status": {{"token": f"grant-{{runs.tell()}}"}}}}))
"""
    exec_ = {"apiVersion": version, "command": sys.executable, "args": ["-c", plugin], "interactiveMode": "Never"}
    config["users"][0]["user"] = {"exec": exec_}
    proxy.kubeconfig.write_text(json.dumps(config))

    def vouch(seen):
        if seen.headers["authorization"] == f"Bearer grant-{1 + (len(proxy.writes) > 5)}":
            seen.headers["authorization"] = f"Bearer {real}"

    proxy.inject(vouch, times=None)
    stack.write(*(config_map(f"m{n}") for n in range(8))).up("--kubeconfig", proxy.kubeconfig)
    assert (runs.read_text(), stack.actions()) == ("xx", {})


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/configmaps", Answer(403, "forbidden", "Forbidden")),
        ("/configmaps", Answer(404, body=b"404 page not found")),
        ("/configmaps", Answer(200, body=b"<html>Please log in</html>")),
        (STATE, Answer(404, body=b"default backend - 404")),
        ("vault", Answer(404, body=b"default backend - 404")),
    ],
)
def test_a_read_that_fails_never_counts_as_deleted(stack, proxy, path, answer):
    stack.write(config_map("a"), config_map("b")).up()
    proxy.inject(answer, method="GET", path=path, times=None)
    for run in (stack.up, stack.destroy):
        assert "Traceback" not in run("--kubeconfig", proxy.kubeconfig, code=1).stderr
    assert proxy.lasting_writes == []


def test_a_kind_that_discovery_lacks_for_a_moment_is_not_gone(world, proxy):
    world.write(widget=1).kw("up")
    proxy.inject(Answer(200, body=json.dumps({"items": []}).encode()), when=lambda seen: seen.path == "/apis")
    changes = world.kw("destroy", "--json", via=proxy).stdout
    assert "gone already" not in changes
    world.assert_nothing_remains()


def test_a_crd_that_goes_just_after_discovery_is_made_again(world, proxy):
    world.write(widget=1).kw("up")

    def delete(_):
        world.admin(world.crd, "DELETE")
        eventually(lambda: not world.admin(world.places["widget"][0].rpartition("/")[0]))

    proxy.inject(delete, path="/widgets/")
    world.kw("up", via=proxy)
    world.assert_converged()


def test_damaged_or_newer_state_stops_every_command_and_stays(new_world, proxy):
    world = new_world("file").write(settings=1)
    world.kw("up")
    good = world.state_file.read_text()
    damaged = {
        good[: len(good) // 2]: "damaged",
        "": "damaged",
        good.replace('"records": [', '"records": [7, '): "damaged",
        good.replace('"clusters":', '"custers":'): "damaged",
        good.replace('"format": 1', '"format": 2'): "Upgrade kubewright",
    }
    for (text, words), command in zip(damaged.items(), ("up", "destroy", "refresh", "destroy", "up"), strict=True):
        world.state_file.write_text(text)
        assert words in world.kw(command, via=proxy, code=1).stderr
        assert (world.state_file.read_text(), proxy.writes) == (text, [])


@pytest.mark.parametrize("role", ["state", "vault"])
def test_a_damaged_secret_is_mended_as_its_message_says(world, role):
    world.write(settings=1, password=1).kw("up")
    secret = f"{world.core}/secrets/kubewright-{role}.shop.default"
    world.admin(secret, "PATCH", {"data": {"content": b64encode(b"noise").decode()}})
    assert "delete it" in world.kw("up", code=1).stderr
    world.admin(secret, "DELETE")
    world.write(settings=2, password=1).kw("up")
    world.assert_converged()


@pytest.mark.parametrize("room", [0, 400])
def test_a_full_disk_stops_the_run_before_its_first_write(new_world, room):
    """With no room the lock fails, and with a little the state."""
    world = new_world("file").write(settings=1)
    world.kw("up")
    before = world.state_file.read_bytes()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with world.write(settings=2).started("up", preexec_fn=fill) as process:
        said = process.communicate()[0]
    assert (process.returncode, "cannot write" in said, "Traceback" in said) == (1, True, False), said
    assert (world.live(), list(world.state_file.parent.iterdir())) == ({"settings": 1}, [world.state_file])
    assert world.state_file.read_bytes() == before


def test_output_that_cannot_be_written_is_a_plain_error(world):
    command = [*KUBEWRIGHT, "up", "--yes", "--kubeconfig", world.write(settings=1).kubeconfig]
    with (world.folder / "log").open("w") as log:
        done = subprocess.run(
            command,
            cwd=world.folder,
            stdout=log,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        )
    assert (done.returncode, done.stderr, world.live()) == (1, "error: File too large\n", {})


@pytest.mark.timeout(900)
def test_a_run_outlasts_a_restart_and_an_outage_costs_nothing(slow, new_sandbox, new_world):
    sandbox = new_sandbox()
    world = new_world(kubeconfig=sandbox.kubeconfig).write(widget=1, address=1, web=1)
    with Proxy(sandbox.kubeconfig) as proxy:
        with world.started("up", via=proxy) as process:
            proxy.inject(lambda _: sandbox.kill("kube-apiserver"), path="/services/", when=lambda seen: seen.writes)
            eventually(lambda: not sandbox.is_running())
            time.sleep(lock.VALIDITY)
            sandbox.up()
            said = process.communicate()[0]
        assert process.returncode == 0, said
        world.assert_converged()

        with world.write(settings=1).started("up", via=proxy) as process:
            proxy.inject(lambda _: sandbox.kill("kube-apiserver"), method="DELETE", when=lambda seen: seen.writes)
            said = process.communicate()[0]
        assert (process.returncode, "Traceback" in said) == (1, False), said
    assert "cannot reach the cluster" in world.kw("destroy", code=1).stderr
    sandbox.up()
    world.kw("destroy")
    world.assert_nothing_remains()


def test_nothing_fails_on_a_server_that_throttles(slow, new_sandbox, tmp_path):
    limits = "--max-mutating-requests-inflight=2", "--max-requests-inflight=2"
    admin = new_sandbox(controllers=False, apiserver_flags=("--enable-priority-and-fairness=false", *limits)).kubeconfig
    stack = ManifestStack(kw_for(admin), kubectl_for(admin), tmp_path, "default")
    user = "--kubeconfig", kubeconfig_with_rights(stack, admin, ["*"])
    stack.write(*(config_map(f"m{n}") for n in range(300))).up(*user)
    assert stack.actions(*user) == {}
    stack.destroy(*user)
    assert stack.kubectl("get", "configmaps,secrets,leases", "-o", "name") == ""
    metrics = stack.kubectl("get", "--raw", "/metrics").splitlines()
    assert any(line.startswith("apiserver_request_t") and 'code="429"' in line for line in metrics)


def test_a_broken_api_service_stops_only_what_it_serves(slow, new_sandbox, new_world):
    kubeconfig = new_sandbox().kubeconfig
    world, other = new_world(kubeconfig=kubeconfig), new_world(kubeconfig=kubeconfig)
    world.write(widget=1, settings=1).kw("up")
    services, group = "/apis/apiregistration.k8s.io/v1/apiservices", f"{world.namespace}.example.com"
    dead = {"service": {"namespace": "default", "name": "absent"}, "insecureSkipTLSVerify": True}
    unmanaged = {"labels": {"kube-aggregator.kubernetes.io/automanaged": None}}
    world.admin(f"{services}/v1.{group}", "PATCH", {"metadata": unmanaged, "spec": dead})
    eventually(lambda: world.kw("status", code=None).returncode)
    for command in ("up", "destroy"):
        assert f"{group}/v1" in world.write(settings=1).kw(command, code=1).stderr
    other.write(settings=1, web=1, chart=1).kw("up")
    other.kw("destroy")
    world.admin(f"{services}/v1.{group}", "DELETE")
    eventually(lambda: world.kw("status", code=None).returncode == 0)
    assert world.live() == {"widget": 1, "settings": 1}
    assert "Widget" in world.kw("destroy").stdout
    world.assert_nothing_remains()
