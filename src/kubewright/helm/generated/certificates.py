"""Generated keys and certificates belong together: they are all kept, or all made anew."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import load_der_private_key

from kubewright.helm.generated.spots import decoded
from kubewright.helm.generated.texts import ENCODED_PEM, PEM

_RENEWED_AT = 0.9
"""Of its life."""


class _Item(NamedTuple):
    """A certificate or a private key."""

    public_key: PublicKeyTypes
    certificate: x509.Certificate | None = None

    def belongs_with(self, other: "_Item") -> bool:
        return self.public_key == other.public_key or _issued(self, other) or _issued(other, self)

    def purpose(self) -> object:
        """What the chart asked for, as opposed to what it drew by chance."""
        if not (certificate := self.certificate):
            return type(self.public_key)
        names = (one.value for one in certificate.extensions if isinstance(one.value, x509.SubjectAlternativeName))
        life = certificate.not_valid_after_utc - certificate.not_valid_before_utc
        return certificate.subject, {name for one in names for name in one}, round(life.total_seconds() / 3600)

    def renewal(self) -> float:
        if not self.certificate:
            return float("inf")
        start, end = self.certificate.not_valid_before_utc.timestamp(), self.certificate.not_valid_after_utc.timestamp()
        return start + (end - start) * _RENEWED_AT


def _issued(issuer: _Item, subject: _Item) -> bool:
    with suppress(ValueError, TypeError, InvalidSignature):
        if issuer.certificate and subject.certificate:
            subject.certificate.verify_directly_issued_by(issuer.certificate)
            return True
    return False


def _items(text: str) -> Iterator[_Item]:
    for block in re.findall(PEM, re.sub(ENCODED_PEM, lambda match: decoded(match[0]), text)):
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            data = b64decode(block.split("-----")[2].replace("\\n", ""))
            if "CERTIFICATE" in block.split("-----")[1]:
                certificate = x509.load_der_x509_certificate(data)
                yield _Item(certificate.public_key(), certificate)
            else:
                yield _Item(load_der_private_key(data, None, unsafe_skip_rsa_key_validation=True).public_key())


def first_renewal(texts: Iterable[str]) -> float | None:
    """When the first certificate in these is due, in seconds since the epoch."""
    return min((item.renewal() for text in texts for item in _items(text) if item.certificate), default=None)


def to_renew(earlier: dict[str, str | None], given: Iterable[str], now: float) -> set[str]:
    """Of the generated texts, each with what it was, those that cannot stay as they were.

    That is so where one is new, due or for other names, or no longer fits another, and then for all that belong with
    it. `given` are the texts that are the same in every render, such as a user's own authority.
    """
    renewed: set[str] = set()
    members: list[tuple[str, _Item, _Item]] = []
    for text, was in earlier.items():
        fresh, old = list(_items(text)), list(_items(was or ""))
        if fresh and (
            [one.purpose() for one in fresh] != [one.purpose() for one in old]
            or any(one.renewal() < now for one in old)
        ):
            renewed.add(text)
            old = fresh
        members += [(text, *pair) for pair in zip(fresh, old, strict=False)]
    fixed = [("", item, item) for text in given for item in _items(text)]
    links = []
    for text, item, old_item in members:
        for other_text, other, old_other in (*members, *fixed):
            if item.belongs_with(other):
                links.append((text, other_text))
                if not old_item.belongs_with(old_other):
                    renewed.add(text)
    while more := {text for text, other in links if other in renewed} - renewed:
        renewed |= more
    return renewed
