"""Every way to reach and log in to a real server."""

import asyncio
import json
import os
import socket
import sys
from base64 import b64decode, b64encode

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from support.clients import connect, in_loop
from support.proxy import Answer
from support.waiting import eventually

from kubewright.graph.errors import KubewrightError
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.client import Client
from kubewright.kube.config import Connection, load_connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError, Unreachable

REVIEWS = Api("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", False, ("create",))
V1 = "client.authentication.k8s.io/v1"


async def identity_of(client):
    review = {"apiVersion": REVIEWS.api_version, "kind": REVIEWS.kind, "metadata": {}}
    return (await client.create(REVIEWS, review, manager="test"))["status"]["userInfo"]


async def who_is(kubeconfig):
    async with connect(kubeconfig) as client:
        return await identity_of(client)


@pytest.fixture
def certify(kubectl, namespace):
    """Has the cluster sign a key for the user `ada`; gives certificate and key in PEM."""

    def sign(key, form=PrivateFormat.PKCS8):
        request = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string("CN=ada"))
        pem = request.sign(key, None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256())
        spec = {"request": b64encode(pem.public_bytes(Encoding.PEM)).decode(), "usages": ["client auth"]}
        spec["signerName"] = "kubernetes.io/kube-apiserver-client"
        head = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        kubectl("create", "-f-", input=head | {"metadata": {"name": namespace}, "spec": spec})
        kubectl("certificate", "approve", namespace)
        signed = eventually(lambda: kubectl("get", "csr", namespace, "-ojsonpath={.status.certificate}"))
        kubectl("delete", "csr", namespace)
        return b64decode(signed), key.private_bytes(Encoding.PEM, form, NoEncryption())

    return sign


@pytest.fixture
def plugin(tmp_path):
    """A user whose plugin gives each of `statuses` in turn, and logs what it is asked to `asked`."""

    def user(*statuses, **settings):
        (tmp_path / "login.py").write_text(
            "import json, os, pathlib\n"
            "log = pathlib.Path(os.environ['LOG'])\n"
            "with log.open('a') as file: print(os.environ['KUBERNETES_EXEC_INFO'], file=file)\n"
            f"status = {statuses!r}[len(log.read_text().splitlines()) - 1]\n"
            f"print(json.dumps(dict(apiVersion={V1!r}, kind='ExecCredential', status=status)))\n"
        )
        command = {"command": sys.executable, "args": [str(tmp_path / "login.py")], "apiVersion": V1}
        return {"exec": command | {"env": [{"name": "LOG", "value": str(tmp_path / "asked")}]} | settings}

    return user


@in_loop
async def test_a_plugin_runs_once_for_many_requests_and_again_when_refused(edited, plugin, token, tmp_path):
    user = plugin({"token": "revoked"}, {"token": token}, provideClusterInfo=True)
    async with connect(edited(user=user)) as client:
        assert all(await asyncio.gather(*(client.get(NAMESPACES, "", "default") for _ in range(50))))
    first, _ = map(json.loads, (tmp_path / "asked").read_text().splitlines())
    assert first["spec"]["cluster"]["server"] == client.connection.server
    assert first["spec"]["interactive"] is False


@in_loop
async def test_an_expired_grant_is_renewed_even_into_a_certificate(edited, plugin, token, certify):
    certificate, key = certify(ec.generate_private_key(ec.SECP256R1()))
    renewed = {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()}
    user = plugin({"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"}, renewed)
    async with connect(edited(user=user)) as client:
        assert (await identity_of(client))["username"] != "ada"
        await asyncio.sleep(1.05)
        assert (await identity_of(client))["username"] == "ada"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "no-such-plugin", "installHint": "Ask for it."}, "cannot be run.*\n  Ask for it."),
        ({"args": ["-c", "exit(3)"]}, "exit code 3"),
        ({"args": ["-c", "print('canary')"]}, "did not print an ExecCredential"),
        ({"apiVersion": V1 + "beta1"}, "asks for .*v1beta1"),
        ({"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
@in_loop
async def test_a_failing_plugin_is_explained_and_never_quoted(edited, plugin, settings, message):
    with pytest.raises(KubewrightError, match=message) as caught:
        await who_is(edited(user=plugin({"token": "canary"}, **settings)))
    assert "canary" not in str(caught.value)


@in_loop
async def test_a_token_file_wins_and_is_read_again_when_refused(edited, token, tmp_path):
    (tmp_path / "token").write_text("revoked")
    async with connect(edited(user={"tokenFile": "token", "token": token})) as client:
        with pytest.raises(ApiError, match="Log in again"):
            await identity_of(client)
        (tmp_path / "token").write_text(token + "\n", "utf-16")
        assert await identity_of(client)


@in_loop
async def test_a_token_source_is_asked_for_a_fresh_token(kubeconfig, token):
    async def source(fresh):
        return token if fresh else "revoked"

    known = load_connection(kubeconfig, None)
    async with Client(Connection(server=known.server, ca=known.ca, token_source=source), print) as client:
        assert await identity_of(client)


@pytest.mark.parametrize("cluster", [{}, {"tls-server-name": "localhost"}])
@in_loop
async def test_impersonation(edited, token, cluster):
    user = {"token": token, "as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/k": ["v"]}}
    found = await who_is(edited(user=user, cluster=cluster))
    assert (found["username"], found["uid"], found["groups"][:2]) == ("zoë", "7", ["a", "b"])
    assert found["extra"] == {"x.io/k": ["v"]}


@pytest.mark.parametrize(
    ("new_key", "form", "preamble"),
    [
        (lambda: rsa.generate_private_key(65537, 2048), PrivateFormat.TraditionalOpenSSL, b""),
        (lambda: rsa.generate_private_key(65537, 2048), PrivateFormat.PKCS8, b"Bag Attributes\n"),
        (
            lambda: ec.generate_private_key(ec.SECP256R1()),
            PrivateFormat.TraditionalOpenSSL,
            b"-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n",
        ),
        (ed25519.Ed25519PrivateKey.generate, PrivateFormat.PKCS8, b""),
    ],
    ids=["pkcs1", "pkcs8", "sec1", "ed25519"],
)
@in_loop
async def test_client_certificates(edited, certify, tmp_path, new_key, form, preamble):
    certificate, key = certify(new_key(), form)
    (tmp_path / "key").write_bytes(preamble + key)
    user = {"client-certificate-data": b64encode(certificate.strip()).decode(), "client-key": "key"}
    assert (await who_is(edited(user=user)))["username"] == "ada"


@in_loop
async def test_a_client_certificate_works_where_files_cannot_be_kept_in_memory(edited, certify, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    certificate, key = (b64encode(pem).decode() for pem in certify(ec.generate_private_key(ec.SECP256R1())))
    user = {"client-certificate-data": certificate, "client-key-data": key}
    assert (await who_is(edited(user=user)))["username"] == "ada"


@in_loop
async def test_a_key_that_is_not_pem_is_explained(edited):
    with pytest.raises(KubewrightError, match="PEM with no passphrase"):
        await who_is(edited(user={"client-certificate-data": "YQ==", "client-key-data": "YQ=="}))


@in_loop
async def test_only_the_kubeconfigs_authority_and_name_are_trusted(edited, proxy, kubeconfig, tmp_path, monkeypatch):
    (tmp_path / "system.pem").write_bytes(load_connection(proxy.kubeconfig, None).ca)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    with pytest.raises(KubewrightError, match="no secure connection"):
        await who_is(edited(cluster={"server": proxy.url}))
    with pytest.raises(KubewrightError, match=r"no secure connection.*other\.invalid"):
        await who_is(edited(proxy.kubeconfig, cluster={"tls-server-name": "other.invalid"}))
    assert proxy.requests == []
    assert await who_is(edited(proxy.kubeconfig, cluster={"certificate-authority-data": None}))
    unverified = {"server": proxy.url, "certificate-authority-data": None, "insecure-skip-tls-verify": True}
    assert await who_is(edited(cluster=unverified))


@in_loop
async def test_a_trusted_certificate_need_not_be_a_root(edited, kubeconfig):
    cluster = {"certificate-authority-data": None, "certificate-authority": str(kubeconfig.with_name("apiserver.crt"))}
    assert await who_is(edited(cluster=cluster))


@in_loop
async def test_a_token_cannot_add_a_header(edited, proxy):
    with pytest.raises(KubewrightError, match="control character") as caught:
        await who_is(edited(proxy.kubeconfig, user={"token": "canary\r\nImpersonate-User: ada"}))
    assert "canary" not in str(caught.value)
    assert proxy.requests == []


@in_loop
async def test_a_redirect_is_not_followed(proxy):
    proxy.inject(Answer(307, body=b"", headers={"Location": f"{proxy.url}/elsewhere"}))
    with pytest.raises(ApiError, match="HTTP 307"):
        await who_is(proxy.kubeconfig)
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("name", [None, "localhost"])
@in_loop
async def test_a_server_that_never_answered_is_not_waited_for(edited, pauses, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Unreachable, match=f"cannot reach the cluster at {server}"):
            await who_is(edited(cluster={"server": server, "tls-server-name": name}))
    assert sum(pauses) < 3
