"""Making and signing certificates. This is imported only when one is made, because the library is slow to load."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from kubewright.graph.errors import KubewrightError

_PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey
_CLOCK_SKEW = timedelta(hours=1)
"""A certificate is valid from this long ago, for machines whose clocks are behind."""
_LONGEST_COMMON_NAME = 64


class Pair(NamedTuple):
    """In PEM."""

    cert: str
    key: str


class CertificateRequest(NamedTuple):
    name: str
    dns_names: list[str]
    ip_addresses: list[str]
    start: float
    days: int
    is_ca: bool


def issue(request: CertificateRequest, issuer: Pair | None, former: Pair | None) -> Pair:
    """With no issuer it signs itself. With a former pair it has that one's key and subject."""
    key: _PrivateKey
    if former:
        former_certificate, key = _load(former)
        subject = former_certificate.subject
    else:
        key, subject = ec.generate_private_key(ec.SECP256R1()), _subject(request)
    key_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    signer_name, signer_key, signer_id = _authority(issuer) if issuer else (subject, key, key_id)
    start = datetime.fromtimestamp(request.start, UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(signer_name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start - _CLOCK_SKEW)
        .not_valid_after(start + timedelta(days=request.days))
        .add_extension(x509.BasicConstraints(ca=request.is_ca, path_length=None), critical=True)
        .add_extension(_key_usage(is_ca=request.is_ca), critical=True)
        .add_extension(key_id, critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(signer_id), critical=False)
    )
    if not request.is_ca:
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    addresses = (x509.IPAddress(ip_address(text)) for text in request.ip_addresses)
    if names := [*map(x509.DNSName, request.dns_names), *addresses]:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    certificate = builder.sign(
        signer_key, None if isinstance(signer_key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(certificate.public_bytes(pem).decode(), private.decode())


def _subject(request: CertificateRequest) -> x509.Name:
    """An authority's subject has a second part, so that it never equals that of a server that it signs."""
    name = request.dns_names[0] if request.dns_names and not request.is_ca else request.name
    common_name = name.encode()[:_LONGEST_COMMON_NAME].decode(errors="ignore")
    unit = [x509.NameAttribute(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, "CA")] if request.is_ca else []
    return x509.Name([*unit, x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _key_usage(*, is_ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _authority(issuer: Pair) -> tuple[x509.Name, _PrivateKey, x509.SubjectKeyIdentifier]:
    """The issuer may come from outside the stack, so nothing about it is taken for granted."""
    try:
        certificate, key = _load(issuer)
        extensions = {type(extension.value): extension.value for extension in certificate.extensions}
    except (ValueError, TypeError, UnsupportedAlgorithm):
        remedy = "Give a certificate and an RSA, ECDSA or Ed25519 key with no passphrase, both as PEM text."
        raise KubewrightError("its issuer's cert or key cannot be read", remedy=remedy) from None
    if key.public_key() != certificate.public_key():
        raise KubewrightError("its issuer's key does not match its issuer's cert", remedy="Give a pair that matches.")
    if x509.BasicConstraints not in extensions or not extensions[x509.BasicConstraints].ca:
        raise KubewrightError("its issuer is not a certificate authority", remedy="Give the cert and key of a CA.")
    if certificate.not_valid_after_utc < datetime.now(UTC):
        message = f"its issuer expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
        raise KubewrightError(message, remedy="Renew the issuer first.")
    key_id = extensions.get(x509.SubjectKeyIdentifier) or x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    return certificate.subject, key, key_id


def _load(pair: Pair) -> tuple[x509.Certificate, _PrivateKey]:
    key = serialization.load_pem_private_key(pair.key.encode(), None)
    if not isinstance(key, _PrivateKey):
        raise TypeError("this kind of key cannot sign")
    return x509.load_pem_x509_certificate(pair.cert.encode()), key
