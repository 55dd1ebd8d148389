"""What would disturb a shared cluster, or needs its authority's key."""

import asyncio
import ssl
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from support.clients import config_map, connect, in_loop
from support.commands import kubectl_for

from kubewright.kube.apis import CONFIG_MAPS
from kubewright.kube.client import Listing
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import Options


@pytest.fixture(scope="module")
def sandbox(safe_environment):
    """A server that takes two writes at a time, where `ada` may edit ConfigMaps."""
    flags = "--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=2"
    (own := Sandbox.named("client")).up(Options(controllers=False, apiserver_flags=flags))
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
