"""A decoy is another value of the same shape as a secret. A chart accepts it, and all that it reaches then differs."""

import re
import string
from base64 import b64encode
from binascii import a2b_base64
from secrets import token_hex

from kubewright.graph.values import Json, Manifest
from kubewright.helm.generated.functions import CERTIFICATES

_PEM = re.compile(r"-----BEGIN (CERTIFICATE|[A-Z ]*PRIVATE KEY)-----[\w+/=\s]+-----END \1-----")
_CLASSES = ("abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:], string.digits)
"""A character is replaced within its class, so that hexadecimal text stays so."""
_NEXT = {old: new for members in _CLASSES for old, new in zip(members, members[1:] + members[0], strict=True)}
_SHORTEST_BASE64 = 8


def decoy_for(value: Json) -> Json:
    """Equal values get equal decoys, also through base64, since charts compare passwords."""
    if isinstance(value, dict):
        return {name: decoy_for(item) for name, item in value.items()}
    if isinstance(value, list):
        return [decoy_for(item) for item in value]
    if isinstance(value, str):
        return _decoy_text(value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return int(_other_characters(str(value)))
    return value if value is None else value + 1


def _decoy_text(text: str) -> str:
    if len(text) >= _SHORTEST_BASE64 and (decoded := text_in_base64(text)):
        return b64encode(_decoy_text(decoded).encode()).decode()
    parts, position = [], 0
    for block in _PEM.finditer(text):
        parts += [_other_letters(text[position : block.start()]), _decoy_pem(block[1]).strip()]
        position = block.end()
    return "".join(parts) + _other_letters(text[position:]) if parts else _other_characters(text)


def _other_letters(text: str) -> str:
    return "".join(_NEXT.get(char, char) if char.isascii() else chr(ord(char) ^ 1) for char in text)


def _other_characters(text: str) -> str:
    """Punctuation stays, as a chart may split the text at it, unless there is nothing else."""
    other = _other_letters(text)
    return other if other != text else "x" * len(text)


def _decoy_pem(label: str) -> str:
    from kubewright.helm.generated.certificates import decoy

    return decoy()["Cert" if label == "CERTIFICATE" else "Key"]


def text_in_base64(encoded: str) -> str | None:
    """Return the printable text that this is the base64 of, if there is one."""
    try:
        text = a2b_base64(encoded, strict_mode=True).decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() and b64encode(text.encode()).decode() == encoded else None


def decoy_secret(secret: Manifest) -> Manifest:
    """A Secret as the cluster returns it, with other data."""

    def other(encoded: str) -> str:
        text = text_in_base64(encoded)
        return _other_letters(encoded) if text is None else b64encode(_decoy_text(text).encode()).decode()

    fields = {"data": {name: other(text) for name, text in (secret.get("data") or {}).items()}}
    fields["stringData"] = decoy_for(secret.get("stringData"))
    return secret | {name: content for name, content in fields.items() if name in secret}


def decoy_for_call(function: str, arguments: list[Json], real: Json) -> Json:
    """Return a result other than `real` for a random function, or None to have Helm compute one."""
    if function in CERTIFICATES:
        return {"Cert": _decoy_pem("CERTIFICATE"), "Key": _decoy_pem("PRIVATE KEY")}
    match function, arguments:
        case "genPrivateKey", _:
            return _decoy_pem("PRIVATE KEY")
        case "bcrypt", _:
            return _decoy_hash()
        case "htpasswd", [user, _]:
            return f"{user}:{_decoy_hash()}"
        case "randInt", [int(low), int(high)] if low < high:
            return low + (real + 1 - low) % (high - low)
        case "shuffle", [str(text)]:
            return decoy_for(real or text)
        case "now", _:
            return real  # The time is no secret.
    return None if function == "encryptAES" else decoy_for(real)


def _decoy_hash() -> str:
    return f"$2a$10${token_hex(27)[:53]}"
