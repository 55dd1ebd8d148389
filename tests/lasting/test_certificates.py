"""Certificates, as OpenSSL and a real TLS handshake judge them."""

import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from support.commands import run
from support.lasting import actions, losses, notes

from kubewright.graph.errors import KubewrightError
from kubewright.providers.generated import certificate
from kubewright.providers.generated.certificate import Certificate
from kubewright.providers.generated.choice import choose

DAY = 24 * 60 * 60
PROGRAM = """
    ca = kw.Certificate("ca", is_ca=True, days=400, rotation=kw.config.get("rotation", default="1"))
    names = kw.config.get("names", list[str], default=["web.example.com"])
    web = kw.Certificate("web", dns_names=names, ip_addresses=["127.0.0.1"], days=3000, issuer=ca)
    core.Secret("tls", string_data={"cert": web.cert, "key": web.key, "ca": web.ca})
    kw.export("ca", ca.cert)
    kw.export("key", web.key)
"""


def made(name, **inputs):
    return choose(Certificate(name, inputs), None, ())


@contextmanager
def days_ago(days):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(certificate, "time", SimpleNamespace(**vars(time) | {"time": lambda: time.time() - days * DAY}))
        yield


@pytest.fixture
def verify(tmp_path):
    def verify(cert, ca, *options):
        (tmp_path / "cert.pem").write_text(cert)
        (tmp_path / "ca.pem").write_text(ca)
        command = ["openssl", "verify", "-x509_strict", "-CAfile", "ca.pem", "-untrusted", "cert.pem", *options]
        return run([*command, "cert.pem"], None, cwd=tmp_path, code=None).returncode == 0

    return verify


def shake_hands(folder, server, client, host):
    """Each side verifies the other by its own `ca`."""

    def context(purpose, pair):
        (folder / "pair.pem").write_text(pair["cert"] + pair["key"])
        made = ssl.create_default_context(purpose, cadata=pair["ca"])
        made.load_cert_chain(folder / "pair.pem")
        made.verify_mode, made.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_X509_STRICT
        return made

    serving, calling = context(ssl.Purpose.CLIENT_AUTH, server), context(ssl.Purpose.SERVER_AUTH, client)

    def serve(listener):
        with serving.wrap_socket(listener.accept()[0], server_side=True) as connection:
            connection.sendall(b"hello")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(serve, listener)
        with calling.wrap_socket(socket.create_connection(listener.getsockname()), server_hostname=host) as connection:
            return connection.recv(5)


def test_a_chain_serves_both_ends_of_a_handshake(tmp_path, verify):
    root = made("web", isCA=True)
    middle = made("middle", isCA=True, issuer=root)
    server = made("server", dnsNames=["web", "*.example.com"], ipAddresses=["127.0.0.1", "::1"], issuer=middle)
    client = made("é" * 80, issuer=root)
    assert server["ca"] == root["cert"]
    assert verify(server["cert"], root["cert"], "-purpose", "sslserver", "-verify_ip", "::1")
    assert not verify(server["cert"], made("web", isCA=True)["cert"])
    assert not verify(server["cert"], root["cert"], "-attime", str(int(time.time()) + 366 * DAY))
    for host in ("web", "shop.example.com", "127.0.0.1"):
        assert shake_hands(tmp_path, server, client, host) == b"hello"
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        shake_hands(tmp_path, server, client, "other")
    alone = made("alone", dnsNames=["web"])
    assert shake_hands(tmp_path, alone, alone, "web") == b"hello"


@pytest.mark.parametrize("algorithm", ["rsa:2048", "ed25519"])
def test_an_authority_that_openssl_made_can_be_the_issuer(tmp_path, verify, algorithm):
    request = ["req", "-x509", "-newkey", algorithm, "-nodes", "-subj", "/CN=Ours", "-keyout", "key", "-out", "cert"]
    extensions = ["-addext", "keyUsage=critical,keyCertSign"]
    run(["openssl", *request, *extensions], None, cwd=tmp_path)
    issuer = {name: (tmp_path / name).read_text() for name in ("cert", "key")}
    assert verify(made("web", dnsNames=["web"], issuer=issuer)["cert"], issuer["cert"], "-verify_hostname", "web")


def test_an_issuer_that_cannot_sign_is_refused():
    leaf, ca = made("leaf"), made("ca", isCA=True)
    for issuer, message in (
        (leaf, "not a certificate authority"),
        ({"cert": leaf["cert"], "key": leaf["key"]}, "not a certificate authority"),
        ({"cert": ca["cert"], "key": leaf["key"]}, "key does not match"),
        ({"cert": "text", "key": ca["key"]}, "cannot be read"),
    ):
        with pytest.raises(KubewrightError, match=message):
            made("web", issuer=issuer)


def test_a_renewed_authority_keeps_its_key_and_reissues_what_it_signed(project, verify):
    stack = project.write(PROGRAM)
    with days_ago(300):
        stack.up()
        assert not stack.plan().changes
    old = project.secret("tls")
    assert "the next `up` renews it" in stack.status()[0].verdict.note

    plan = stack.plan()
    assert actions(plan) == {"Certificate/ca": "update", "Certificate/web": "update", "Secret/tls": "update"}
    assert "it is renewed" in notes(plan) and not losses(plan)
    stack.up()
    new = project.secret("tls")
    assert all(new[name] != old[name] for name in old)
    assert verify(new["cert"], old["ca"]) and verify(old["cert"], new["ca"])
    assert verify(new["cert"], new["ca"], "-attime", str(int(time.time()) + 399 * DAY))
    assert not stack.plan().changes


def test_status_and_a_rollback_tell_of_a_certificate_that_has_expired(project):
    stack, plans = project.write('kw.Certificate("web", days=30)'), []
    with days_ago(31):
        stack.up()
    assert "it expired on" in stack.status()[0].verdict.reason
    stack.up()
    stack.rollback(approve=lambda plan: plans.append(plan) or True)
    assert "Certificate web comes back as it was, and it expired on" in notes(plans[0])


def test_a_certificate_may_wait_for_an_address_and_move_meanwhile(project, verify):
    program = """
        service = core.Service("SERVICE", spec={"ports": [{"port": 443}]})
        with kw.Component("SERVICE-parts"):
            web = kw.Certificate("web", ip_addresses=[service.spec.cluster_ip])
        core.Secret("tls", string_data={"cert": web.cert})
    """
    for name in ("first", "second"):
        stack = project.write(program.replace("SERVICE", name))
        assert actions(stack.plan())["Certificate/web"] == "deferred"
        stack.up(wait=False)
        address = project.admin(project.path("services", name))["spec"]["clusterIP"]
        assert verify(cert := project.secret("tls")["cert"], cert, "-verify_ip", address)


def test_other_names_reissue_it_and_a_rotated_authority_has_a_new_key(project, verify):
    outputs = project.write(PROGRAM).up().outputs
    old = project.secret("tls")
    assert outputs == {"ca": old["ca"], "key": "(hidden)"}
    project.stack(config={"names": ["shop.example.com"]}).up()
    renamed = project.secret("tls")
    assert renamed["ca"] == old["ca"] and verify(renamed["cert"], old["ca"], "-verify_hostname", "shop.example.com")
    project.stack(config={"rotation": "2"}).up()
    rotated = project.secret("tls")
    assert verify(rotated["cert"], rotated["ca"]) and not verify(rotated["cert"], old["ca"])
    assert losses(project.write('kw.Certificate("ca", rotation=2)').plan()) == [
        "the value of Certificate ca",
        "the value of Certificate web",
    ]
