"""The template functions whose result differs from one call to the next."""

import string
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import UTC, datetime
from random import Random
from uuid import UUID

from kubewright.graph.values import Json

ALPHABETS = {
    "randAlphaNum": string.ascii_letters + string.digits,
    "randAlpha": string.ascii_letters,
    "randNumeric": string.digits,
    "randAscii": "".join(map(chr, range(32, 127))),
}
DRAWN = (*ALPHABETS, "randBytes", "randInt", "uuidv4", "shuffle", "now")
"""kubewright draws these. Helm computes all others."""
HASHES = ("bcrypt", "htpasswd", "encryptAES")
CERTIFICATES = tuple(f"gen{kind}{key}" for kind in ("CA", "SelfSignedCert", "SignedCert") for key in ("", "WithKey"))
RANDOM_FUNCTIONS = (*DRAWN, *HASHES, *CERTIFICATES, "genPrivateKey")

_LONGEST_BCRYPT_PASSWORD = 72
_AES_BLOCK, _AES_KEY = 16, 32


def draw(function: str, arguments: list[Json], chance: Random) -> Json:
    """Return what Sprig's function might. None if Helm computes it, or if the arguments are wrong."""
    match function, arguments:
        case _, [int(length)] if function in ALPHABETS:
            return "".join(chance.choices(ALPHABETS[function], k=length))
        case "randBytes", [int(length)] if length >= 0:
            return b64encode(chance.randbytes(length)).decode()
        case "randInt", [int(low), int(high)] if low < high:
            return chance.randrange(low, high)
        case "uuidv4", []:
            return str(UUID(bytes=chance.randbytes(16), version=4))
        case "shuffle", [str(text)]:
            return "".join(chance.sample(text, len(text)))
        case "now", []:
            return datetime.now(UTC).isoformat()
    return None


def could_return(function: str, arguments: list[Json], value: Json) -> bool:
    """Whether a value that is kept, or was read from the cluster, is right for a call with these arguments."""
    match function, arguments:
        case "bcrypt", [str(password)]:
            return _is_hash_of(password, value)
        case "htpasswd", [str(user), str(password)]:
            return value.startswith(f"{user}:") and _is_hash_of(password, value.removeprefix(f"{user}:"))
        case "encryptAES", [str(password), str(text)]:
            return _decrypt(password, value) == text.encode()
        case "randInt", [int(low), int(high)]:
            return bool(low <= value < high)
        case "shuffle", [str(text)]:
            return sorted(text) == sorted(value)
    if function in CERTIFICATES or function == "genPrivateKey":
        from kubewright.helm.generated import certificates

        return certificates.could_return(function, arguments, value)
    # A password stays when the chart asks for another length: a database may still expect it.
    return function not in HASHES


def _is_hash_of(password: str, hashed: str) -> bool:
    import bcrypt

    with suppress(ValueError):
        return bcrypt.checkpw(password.encode()[:_LONGEST_BCRYPT_PASSWORD], hashed.encode())
    return False


def _decrypt(password: str, encrypted: str) -> bytes | None:
    """Sprig uses AES-256 in CBC mode, pads the password with zeros, and puts the IV first."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    with suppress(ValueError, IndexError):
        data, key = b64decode(encrypted), password.encode()[:_AES_KEY].ljust(_AES_KEY, b"\0")
        decryptor = Cipher(algorithms.AES(key), modes.CBC(data[:_AES_BLOCK])).decryptor()
        padded = decryptor.update(data[_AES_BLOCK:]) + decryptor.finalize()
        return padded[: -padded[-1]]
    return None
