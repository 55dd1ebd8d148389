"""A sandbox's keys, certificates and tokens."""

import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kubewright.sandbox.settings import LOOPBACK, write_private


def create_credentials(directory: Path) -> None:
    """`ca` is the cluster's authority. etcd and the node trust only `internal-ca`, which signs nothing else."""
    _authority_and_leaf(directory, "ca", "apiserver")
    _authority_and_leaf(directory, "internal-ca", "internal")
    _new_key(directory, "service-accounts")
    token = secrets.token_urlsafe(32)
    write_private(directory / "tokens.csv", f"{token},sandbox-admin,sandbox-admin,system:masters\n".encode())
    write_private(directory / "token", token.encode())


def _new_key(directory: Path, name: str) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    write_private(directory / f"{name}.key", pem)
    return key


def _authority_and_leaf(directory: Path, authority: str, leaf: str) -> None:
    signer = _new_key(directory, authority)
    now = datetime.now(UTC)

    def issue(name: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> None:
        builder = x509.CertificateBuilder(
            issuer_name=_name(authority),
            subject_name=_name(name),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=820),  # macOS refuses more than 825 days.
        )
        builder = builder.add_extension(x509.BasicConstraints(ca=key is signer, path_length=None), critical=True)
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=False)
        write_private(directory / f"{name}.crt", builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM))

    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    usage = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    issue(authority, signer, x509.KeyUsage(digital_signature=True, key_cert_sign=True, crl_sign=True, **usage))
    issue(
        leaf,
        _new_key(directory, leaf),
        x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK)), x509.DNSName("localhost")]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"kubewright-sandbox-{common_name}")])
