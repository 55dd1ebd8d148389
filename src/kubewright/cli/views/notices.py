"""Warnings from commands that show no progress."""

import click

from kubewright.cli.views.safety import printable


def warn(text: str) -> None:
    click.echo(f"warning: {printable(text)}", err=True)
