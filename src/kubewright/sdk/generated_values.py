"""Passwords and certificates, which the engine generates once and keeps."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, TypeAlias

from kubewright.graph.errors import did_you_mean
from kubewright.sdk.declaration import declare
from kubewright.sdk.handles import Handle
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.type_info import NoSuchField

Texts: TypeAlias = Sequence[Input[str]] | Output[Sequence[str]]
Rotation: TypeAlias = Input[str] | Input[int]


def without_none(inputs: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in inputs.items() if value is not None}


class _Generated(Handle):
    _outputs: ClassVar[tuple[str, ...]]

    def _output(self, name: str) -> Output[object]:
        if name not in self._outputs:
            remedy = did_you_mean(name, self._outputs) or f"It has {', '.join(self._outputs)}."
            raise NoSuchField(f"{type(self).__name__} has no output {name!r}", remedy=remedy)
        return self[name]


class Password(_Generated):
    """A random string that is generated once, kept in the stack's vault, and masked."""

    _outputs = ("value",)
    value: Output[str]

    def __init__(
        self,
        name: str,
        /,
        *,
        length: Input[int] | None = None,
        alphabet: Input[str] | None = None,
        minimums: Mapping[str, Input[int]] | None = None,
        secret: Input[bool] | None = None,
        initial: Input[str] | None = None,
        rotation: Rotation | None = None,
        renamed_from: str | None = None,
        opts: Options | None = None,
    ) -> None:
        """By default it has 32 letters and digits. `minimums` maps sets of characters to their least counts.

        A change of `rotation` generates a new value. `initial` is used in place of the first generated value.
        With `secret=False` it is shown, and can be part of a name.
        """
        inputs = {
            "length": length,
            "alphabet": alphabet,
            "minimums": minimums,
            "secret": secret,
            "initial": initial,
            "rotation": rotation,
            "renamedFrom": renamed_from,
        }
        self._bind(declare("password", name, without_none(inputs), opts, "Password"))


class Certificate(_Generated):
    """A certificate and its key, in PEM. They are kept in the stack's vault, and `up` renews them in time."""

    _outputs = ("cert", "key", "ca")
    cert: Output[str]
    """The certificate, followed by any intermediate authorities."""
    key: Output[str]
    ca: Output[str]
    """The root certificate, which a peer must trust."""

    def __init__(
        self,
        name: str,
        /,
        *,
        dns_names: Texts | None = None,
        ip_addresses: Texts | None = None,
        days: Input[int] | None = None,
        is_ca: Input[bool] | None = None,
        issuer: "Certificate | Input[Mapping[str, Input[str]]] | None" = None,
        rotation: Rotation | None = None,
        renamed_from: str | None = None,
        opts: Options | None = None,
    ) -> None:
        """`issuer` is a Certificate with `is_ca`, or a mapping of `cert` and `key`. With none, it signs itself.

        It is valid for 365 days, or 3650 with `is_ca`. A change of `rotation` makes a new key.
        """
        inputs = {
            "dnsNames": dns_names,
            "ipAddresses": ip_addresses,
            "days": days,
            "isCA": is_ca,
            "issuer": issuer,
            "rotation": rotation,
            "renamedFrom": renamed_from,
        }
        self._bind(declare("certificate", name, without_none(inputs), opts, "Certificate"))
