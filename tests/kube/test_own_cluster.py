"""What would disturb a shared cluster, or needs its authority's key."""

import asyncio
import json
import logging
import re
import socket
import ssl
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from msgspec.structs import replace
from support.clients import config_map, connect, in_loop
from support.commands import kubectl_for
from support.waiting import eventually

from kubewright.kube.apis import CONFIG_MAPS
from kubewright.kube.client import Listing
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json
from kubewright.sandbox.binaries import find_binaries
from kubewright.sandbox.commands import command
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.processes import Process
from kubewright.sandbox.settings import SandboxOptions, SandboxSettings, url


@pytest.fixture(scope="module")
def sandbox(safe_environment):
    """A server that takes two writes at a time, where `ada` may edit ConfigMaps."""
    flags = "--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=2"
    (own := Sandbox.named("client")).up(SandboxOptions(controllers=False, apiserver_flags=flags))
    kubectl = kubectl_for(own.kubeconfig)
    kubectl("create", "role", "maps", "--verb=*", "--resource=configmaps")
    kubectl("create", "rolebinding", "maps", "--role=maps", "--user=ada")
    yield own
    own.down()


def der(tag, content):
    size = len(content).to_bytes(2).lstrip(b"\0")
    return bytes([tag]) + (b"" if len(content) < 128 else bytes([128 + len(size)])) + size + content


@pytest.fixture
def ada(sandbox, edited):
    """Logs in with a version 1 certificate, as `openssl x509 -req` makes them before OpenSSL 3.2."""
    folder = sandbox.kubeconfig.parent
    authority = x509.load_pem_x509_certificate((folder / "ca.crt").read_bytes())
    signer = load_pem_private_key((folder / "ca.key").read_bytes(), None)
    key = load_pem_private_key((folder / "service-accounts.key").read_bytes(), None)
    now, day = datetime.now(UTC), timedelta(days=1)
    name = x509.Name.from_rfc4514_string("CN=ada")
    version_3 = x509.CertificateBuilder(authority.subject, name, key.public_key(), 1, now - day, now + day)
    body = der(0x30, version_3.sign(signer, hashes.SHA256()).tbs_certificate_bytes.partition(b"\xa0\3\2\1\2")[2])
    algorithm = bytes.fromhex("300a06082a8648ce3d040302")
    signed = der(0x30, body + algorithm + der(3, b"\0" + signer.sign(body, ec.ECDSA(hashes.SHA256()))))
    assert x509.load_der_x509_certificate(signed).version is x509.Version.v1
    certificate = b64encode(ssl.DER_cert_to_PEM_cert(signed).encode()).decode()
    user = {"client-certificate-data": certificate, "client-key": str(folder / "service-accounts.key")}
    return edited(sandbox.kubeconfig, user=user)


@in_loop
async def test_nothing_fails_on_a_server_that_throttles(ada, pauses):
    async with connect(ada) as client:
        writes = (client.apply(CONFIG_MAPS, config_map("default", f"m{n}"), manager="m") for n in range(200))
        assert len(await asyncio.gather(*writes)) == 200
    assert 0 < len(pauses) < 200


@in_loop
async def test_requests_and_watches_outlast_a_restart(sandbox, ada):
    async with connect(ada) as client:
        watch = client.watch(CONFIG_MAPS, "default", fields="metadata.name=late")
        await anext(watch)
        seen = asyncio.ensure_future(anext(watch))
        sandbox.kill("kube-apiserver")
        write = client.apply(CONFIG_MAPS, config_map("default", "late"), manager="m")
        await asyncio.gather(write, asyncio.to_thread(sandbox.up))
        news = await seen
        while isinstance(news, Listing) and not news.items:
            news = await anext(watch)
        assert (news.items[0] if isinstance(news, Listing) else news.object)["metadata"]["name"] == "late"


@pytest.fixture
def second_apiserver(sandbox, edited):
    """The kubeconfig of another API server on the sandbox's etcd, as in a highly available control plane."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    process = Process(sandbox.directory, "second-apiserver")
    settings = SandboxSettings(SandboxOptions(), replace(sandbox.settings.ports, apiserver=port))
    process.start(command("kube-apiserver", settings, find_binaries(["kube-apiserver"])))
    try:
        kubeconfig = edited(sandbox.kubeconfig, cluster={"server": url(port)})
        eventually(lambda: kubectl_for(kubeconfig)("get", "--raw=/readyz", code=None) == "ok", timeout=180)
        yield kubeconfig
    finally:
        process.kill()


@in_loop
async def test_writes_outlast_conflicts_on_a_quota(sandbox, second_apiserver, caplog):
    """Each API server counts a new object by updating the quota's status, so the two get in each other's way."""
    caplog.set_level(logging.DEBUG, "kubewright.requests")
    kubectl = kubectl_for(sandbox.kubeconfig)
    kubectl("create", "namespace", "counted")
    kubectl("create", "quota", "gke-resource-quotas", "-ncounted", "--hard=configmaps=9000")
    status = json.dumps({"status": {"hard": {"configmaps": "9000"}, "used": {"configmaps": "0"}}})
    kubectl("patch", "quota", "gke-resource-quotas", "-ncounted", "--subresource=status", "--type=merge", "-p", status)
    written = []

    async def write(client, way):
        written.append(manifest := config_map("counted", f"m{len(written)}"))
        if way == "relay":  # As Helm's requests are sent.
            await client.relay(
                Request("POST", CONFIG_MAPS.collection("counted"), {"fieldManager": way}, to_json(manifest))
            )
        else:
            await getattr(client, way)(CONFIG_MAPS, manifest, manager=way)

    async def write_some(client, way):
        for _ in range(5):
            await write(client, way)

    async with connect(sandbox.kubeconfig) as first, connect(second_apiserver) as second:
        for way in ("apply", "create", "relay"):
            while not re.search(f"fieldManager={way}.*: 409 ", caplog.text):
                await asyncio.gather(*(write_some(client, way) for client in (first, second) * 4))
        assert len((await first.list(CONFIG_MAPS, "counted")).items) == len(written)


@in_loop
async def test_discovery_survives_a_broken_group(sandbox):
    spec = {"group": "broken.test", "version": "v1", "groupPriorityMinimum": 9, "versionPriority": 9}
    spec |= {"service": {"namespace": "default", "name": "missing"}, "insecureSkipTLSVerify": True}
    service = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.broken.test"}}
    kubectl_for(sandbox.kubeconfig)("create", "-f-", input=service | {"spec": spec})
    async with connect(sandbox.kubeconfig) as client:
        while not (found := await client.discover(refresh=True)).broken:
            await asyncio.sleep(0.1)
    assert list(found.broken) == ["broken.test/v1"]
    assert found.find("apps/v1", "Deployment")
