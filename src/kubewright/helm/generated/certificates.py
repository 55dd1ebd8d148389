"""Checks on generated certificates and keys. A certificate is a dict of `Cert` and `Key`, as templates see it."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from kubewright.graph.values import Json

_RENEWED_AFTER = 0.9
"""The share of its lifetime after which a certificate is issued again."""
_KEY_TYPES: dict[str, type] = {
    "": rsa.RSAPrivateKey,
    "rsa": rsa.RSAPrivateKey,
    "ecdsa": ec.EllipticCurvePrivateKey,
    "ed25519": ed25519.Ed25519PrivateKey,
}
_UNUSABLE = (ValueError, TypeError, KeyError, InvalidSignature, UnsupportedAlgorithm)


def could_return(function: str, arguments: list[Json], value: Json) -> bool:
    """Whether this key or certificate is what the call asks for. An authority of None stands for any."""
    with suppress(*_UNUSABLE):
        if function == "genPrivateKey":
            return isinstance(_private_key(value), _KEY_TYPES[arguments[0]])
        certificate = _certificate(value["Cert"])
        if function.endswith("WithKey"):
            *arguments, key = arguments
            if value["Key"] and _private_key(key).public_key() != certificate.public_key():
                return False
        if function.startswith("genSignedCert"):
            *arguments, authority = arguments
            if authority is not None:
                certificate.verify_directly_issued_by(_certificate(authority["Cert"]))
        name, *addresses_and_hosts, days = arguments
        addresses, hosts = addresses_and_hosts or ([], [])
        wanted_names = {*map(ip_address, addresses or ()), *(hosts or ())}
        return _purpose(certificate) == (name, wanted_names, days)
    return False


def _purpose(certificate: x509.Certificate) -> tuple[str, set[object], int]:
    """The common name, the alternative names, and the days that it is valid."""
    common_names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    extensions = (extension.value for extension in certificate.extensions)
    names = {name.value for names in extensions if isinstance(names, x509.SubjectAlternativeName) for name in names}
    lifetime = certificate.not_valid_after_utc - certificate.not_valid_before_utc
    return str(common_names[0].value) if common_names else "", names, round(lifetime / timedelta(days=1))


def belong_together(certificate: str, key: str) -> bool:
    with suppress(*_UNUSABLE):
        return _private_key(key).public_key() == _certificate(certificate).public_key()
    return False


def renewal_time(pem: str) -> float | None:
    """When the certificate is due, in seconds since the epoch."""
    with suppress(*_UNUSABLE):
        certificate = _certificate(pem)
        start, end = certificate.not_valid_before_utc.timestamp(), certificate.not_valid_after_utc.timestamp()
        return start + (end - start) * _RENEWED_AFTER if end > start else None
    return None


@cache
def decoy() -> dict[str, str]:
    """An authority that takes the place of every real one in a render that is never applied."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=decoy")
    start = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, start + timedelta(days=1))
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    pem = serialization.Encoding.PEM
    return {
        "Cert": builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(),
        "Key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    }


def _certificate(pem: str) -> x509.Certificate:
    return x509.load_pem_x509_certificate(pem.encode())


def _private_key(pem: str) -> PrivateKeyTypes:
    return serialization.load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
