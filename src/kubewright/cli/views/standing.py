"""How a stack's objects stand, for `status` and `refresh`."""

import click
import msgspec

from kubewright.cli.views.documents import identity
from kubewright.cli.views.masking import Redact
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.tables import table
from kubewright.providers.base import Observed
from kubewright.readiness.verdict import Pending, Ready


def _status(observed: Observed, redact: Redact) -> tuple[str, str]:
    verdict = observed.verdict
    if isinstance(verdict, Ready):
        return "ready", redact(verdict.note or "")
    word = "pending" if isinstance(verdict, Pending) else "missing" if observed.live is None else "failed"
    return word, redact(verdict.reason)


def show_standing(found: list[Observed], redact: Redact, *, json: bool) -> None:
    rows = [(one, *_status(one, redact)) for one in sorted(found, key=lambda one: str(one.record.key))]
    if json:
        objects = [
            {"apiVersion": one.record.api_version, **identity(one.record.key)}
            | {"status": status, "reason": reason, "drift": one.drift}
            for one, status, reason in rows
        ]
        click.echo(json_safe(msgspec.json.encode({"objects": objects})))
    else:
        cells = ((one.record.key, status, one.drift, reason) for one, status, reason in rows)
        click.echo(table(("OBJECT", "STATUS", "DRIFT", "REASON"), cells).encode())
