"""A sandbox's life, on one of its own."""

import http.client
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.commands import kubectl_for, kw_for
from support.waiting import eventually

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.control import Sandbox, ensure
from kubewright.sandbox.processes import Process
from kubewright.sandbox.settings import LOOPBACK, SandboxOptions

kw = kw_for(None)


@pytest.fixture(scope="module")
def sandbox():
    with ThreadPoolExecutor() as threads:
        printed = set(threads.map(lambda _: kw("sandbox", "up", "--name", "life").stdout, range(2)))
    sandbox = Sandbox.named("life")
    assert printed == {f"{sandbox.kubeconfig}\n"}, "two runs at once get one sandbox"
    yield sandbox
    sandbox.down()


def status_of(port, path, certificate=None):
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if certificate:
        tls.load_cert_chain(certificate.with_suffix(".crt"), certificate.with_suffix(".key"))
    with closing(http.client.HTTPSConnection(LOOPBACK, port, context=tls, timeout=30)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


def test_nothing_lets_a_stranger_in(sandbox):
    ports = sandbox.settings.ports
    assert status_of(ports.apiserver, "/version") == 401
    for port in ports.etcd, ports.etcd_peer, ports.kubelet:
        assert status_of(port, "/version", sandbox.directory / "internal") in (200, 400)
        for certificate in None, sandbox.directory / "apiserver":
            with pytest.raises((ssl.SSLError, ConnectionError)):
                status_of(port, "/version", certificate)
    assert [path.name for path in (sandbox.directory, *sandbox.directory.iterdir()) if path.stat().st_mode & 0o77] == []


def test_a_running_sandbox_is_found_without_heavy_imports(sandbox):
    heavy = {"rattler", "cryptography", "filelock", "ssl", "asyncio"}
    code = f"import sys, {ensure.__module__} as control; control.ensure('life'); print({heavy} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_a_dead_apiservice_does_not_hold_up_a_namespace(sandbox):
    kubectl = kubectl_for(sandbox.kubeconfig)
    spec = {"group": "dead.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": "default", "name": "absent"}
    head = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.dead.test"}}
    kubectl("create", "-f-", input=head | {"spec": spec})
    kubectl("create", "namespace", "doomed")
    kubectl("delete", "namespace", "doomed", "--timeout=60s")
    kubectl("delete", "apiservice", "v1.dead.test")


def test_it_comes_back_after_a_crash_and_goes_with_down(sandbox):
    kubectl = kubectl_for(sandbox.kubeconfig)
    kubectl("create", "configmap", "kept")
    before = sandbox.kubeconfig.read_text()
    sandbox.kill()
    assert "stopped" in kw("sandbox", "status", "--name", "life", code=1).stdout

    assert ensure("life").read_text() == before
    assert kubectl("get", "configmap", "kept", "-o", "name") == "configmap/kept\n"
    assert kw("sandbox", "status", "--name", "life").stdout.count("running") == 5

    ports = sandbox.settings.ports
    kw("sandbox", "down", "--name", "life")
    assert not sandbox.directory.exists()
    for port in ports.apiserver, ports.etcd, ports.kubelet:
        with pytest.raises(ConnectionError):
            status_of(port, "/")


def test_the_api_server_restarts_alone(new_sandbox):
    sandbox = new_sandbox(controllers=False, all_apis=True)
    etcd, apiserver = (process.pid() for process in sandbox.processes())
    sandbox.kill("kube-apiserver")
    sandbox.up()
    assert [process.pid() in (etcd, apiserver) for process in sandbox.processes()] == [True, False]
    assert "v1alpha1" in kubectl_for(sandbox.kubeconfig)("api-versions")


def test_a_failed_start_says_why_and_leaves_nothing_running(tmp_path):
    sandbox = Sandbox(tmp_path / "broken")
    with pytest.raises(KubewrightError, match=r"(?s)kube-apiserver ended.*unknown flag: --nonsense"):
        sandbox.up(SandboxOptions(controllers=False, apiserver_flags=("--nonsense",)))
    assert not any(process.is_running() for process in sandbox.processes())


def test_a_reused_pid_is_left_alone(tmp_path):
    process = Process(tmp_path, "sleeper")
    process.start(["sleep", "60"])
    eventually(process.pid)
    process.kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (tmp_path / "sleeper.pid").write_text(str(bystander.pid))
        process.kill()
        assert (process.pid(), bystander.poll()) == (None, None)


def test_a_folder_of_other_files_is_neither_used_nor_deleted(tmp_path):
    (notes := tmp_path / "work" / "notes.txt").parent.mkdir()
    notes.touch()
    home = {"KUBEWRIGHT_SANDBOX_DIR": tmp_path}
    assert "is not a sandbox" in kw("sandbox", "up", "--name", "work", env=home, code=1).stderr
    kw("sandbox", "down", "--name", "work", env=home)
    assert list(notes.parent.iterdir()) == [notes]


@pytest.mark.parametrize("name", ["", "..", "a/b", "Big"])
def test_a_name_is_not_a_path(name):
    with pytest.raises(KubewrightError, match="cannot name a sandbox"):
        Sandbox.named(name)


def test_windows_is_pointed_to_kind(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KubewrightError, match="with kind"):
        patch.setattr(sys, "platform", "win32")
        ensure()
