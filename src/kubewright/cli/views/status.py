"""The readiness and drift of a stack's objects, for `status` and `refresh`."""

import click
import msgspec

from kubewright.api.stack import ObjectStatus
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.tables import table
from kubewright.graph.documents import identity
from kubewright.readiness.verdict import Pending, Ready, Unconfirmed


def _word_and_reason(status: ObjectStatus) -> tuple[str, str]:
    verdict = status.verdict
    if isinstance(verdict, Ready):
        return "not confirmed" if isinstance(verdict, Unconfirmed) else "ready", verdict.note or ""
    if isinstance(verdict, Pending):
        return "pending", verdict.reason
    return "failed" if status.exists else "missing", verdict.reason


def show_statuses(statuses: list[ObjectStatus], *, json: bool) -> None:
    rows = [(status, *_word_and_reason(status)) for status in statuses]
    if json:
        objects = [
            {
                "apiVersion": status.api_version,
                **identity(status.key),
                "status": word,
                "reason": reason,
                "drift": status.drift,
            }
            for status, word, reason in rows
        ]
        click.echo(json_safe(msgspec.json.encode({"objects": objects})))
    else:
        cells = ((status.key, word, status.drift, reason) for status, word, reason in rows)
        click.echo(table(("OBJECT", "STATUS", "DRIFT", "REASON"), cells).encode())
