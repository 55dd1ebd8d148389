"""A certificate with its key: what it is issued for, and when it is issued again."""

import re
import time
from collections.abc import Set
from hashlib import sha256
from ipaddress import ip_address

from msgspec import Struct, field

from kubewright.graph.errors import KubewrightError
from kubewright.graph.inputs import typed
from kubewright.graph.values import Manifest
from kubewright.providers.generated.recipe import CommonInputs, Recipe
from kubewright.readiness.verdict import Broken, Ready, Verdict

_DAY = 24 * 60 * 60
_DEFAULT_DAYS, _DEFAULT_CA_DAYS, _MOST_DAYS = 365, 3650, 36500
_RENEWED_AFTER = 2 / 3
"""The share of its lifetime after which `up` renews a certificate. Nothing else does, so this leaves much time."""
_DNS_NAME = re.compile(r"(\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_CONTENT = ("dnsNames", "ipAddresses", "days", "isCA", "issuer")


class Issuer(Struct, frozen=True):
    cert: str
    key: str
    ca: str | None = None


class _Inputs(CommonInputs, frozen=True):
    dns_names: tuple[str, ...] = ()
    ip_addresses: tuple[str, ...] = ()
    days: int | None = None
    is_ca: bool = field(default=False, name="isCA")
    issuer: Issuer | None = None


class Certificate(Recipe):
    kind = "Certificate"
    value_name = "key"
    public_names = ("cert", "ca")
    setting_names = (*_CONTENT, "rotation")
    defining_names = ("isCA",)
    inputs: _Inputs

    def __init__(self, name: str, inputs: Manifest) -> None:
        self._name, self.inputs = name, typed(inputs, _Inputs)
        days, issuer = self.inputs.days, self.inputs.issuer
        if days is None:
            days = _DEFAULT_CA_DAYS if self.inputs.is_ca else _DEFAULT_DAYS
        if not 1 <= days <= _MOST_DAYS:
            raise KubewrightError(f"it would be valid for {days} days", remedy=f"Give from 1 to {_MOST_DAYS} days.")
        if issuer and inputs["issuer"].get("isCA") is False:
            raise KubewrightError("its issuer is not a certificate authority", remedy="Declare the issuer as a CA.")
        self.settings = {
            "dnsNames": list(dict.fromkeys(map(_dns_name, self.inputs.dns_names))),
            "ipAddresses": list(dict.fromkeys(map(_ip_address, self.inputs.ip_addresses))),
            "days": days,
            "isCA": self.inputs.is_ca,
            "issuer": _fingerprint(issuer) if issuer else None,
        }

    def draw(self, settings: Manifest, *, is_first: bool) -> Manifest:
        return self._issue(settings, None)

    def renew(self, settings: Manifest, kept: Manifest) -> Manifest:
        """An authority keeps its key and subject, so that its old and new certificates verify the same signatures."""
        if _is_due(kept) or any(settings[name] != kept[name] for name in _CONTENT):
            return self._issue(settings, kept if settings["isCA"] else None)
        return {}

    def _issue(self, settings: Manifest, former: Manifest | None) -> Manifest:
        from kubewright.providers.generated import x509

        issued, issuer = time.time(), self.inputs.issuer
        request = x509.CertificateRequest(
            self._name, settings["dnsNames"], settings["ipAddresses"], issued, settings["days"], settings["isCA"]
        )
        made = x509.issue(
            request,
            x509.Pair(issuer.cert, issuer.key) if issuer else None,
            x509.Pair(former["cert"], former["key"]) if former else None,
        )
        return _outputs(made.cert, made.key, issuer) | {"issued": issued}

    def stand_in(self) -> Manifest:
        return _outputs(f"cert-{self._name}", f"key-{self._name}", self.inputs.issuer)

    @staticmethod
    def secret_outputs(body: Manifest, secret_inputs: Set[str]) -> list[str]:
        return ["key", "cert", "ca"] if secret_inputs & {"dnsNames", "ipAddresses"} else ["key"]

    @staticmethod
    def remarks(kept: Manifest | None, body: Manifest) -> list[str]:
        if kept and kept["cert"] == body["cert"]:
            return []
        is_renewal = kept and _is_due(kept) and kept["issued"] < body["issued"]
        why = [f"it is renewed, as it is valid only until {_date(_expiry(kept))}"] if kept and is_renewal else []
        return [*why, f"valid until {_date(_expiry(body))}"]

    @staticmethod
    def assess(body: Manifest) -> Verdict:
        end = _date(_expiry(body))
        if _expiry(body) < time.time():
            return Broken(f"it expired on {end}", "Run `kubewright up` to renew it.")
        return Ready(f"it expires on {end}, and the next `up` renews it" if _is_due(body) else f"valid until {end}")


def _outputs(cert: str, key: str, issuer: Issuer | None) -> Manifest:
    """`ca` is the root. `cert` goes on with the authorities in between, which a server must send too."""
    if issuer is None:
        return {"cert": cert, "key": key, "ca": cert}
    root = issuer.ca or issuer.cert
    return {"cert": cert if issuer.cert == root else cert + issuer.cert, "key": key, "ca": root}


def _dns_name(text: str) -> str:
    if not _DNS_NAME.fullmatch(text):
        remedy = "Write a name such as web.example.com or *.example.com, in ASCII, with no scheme or port."
        raise KubewrightError(f"{text!r} is not a DNS name", remedy=remedy)
    return text


def _ip_address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise KubewrightError(f"{text!r} is not an IP address", remedy="List host names under the DNS names.") from None


def _fingerprint(issuer: Issuer) -> str:
    return sha256(f"{issuer.cert}{issuer.ca or issuer.cert}".encode()).hexdigest()[:16]


def _expiry(body: Manifest) -> float:
    return float(body["issued"] + body["days"] * _DAY)


def _is_due(body: Manifest) -> bool:
    return bool(time.time() >= body["issued"] + body["days"] * _DAY * _RENEWED_AFTER)


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))
