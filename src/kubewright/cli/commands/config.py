"""`kubewright config`: a stack's settings."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.functions import concat
from kubewright.graph.values import Json
from kubewright.manifest.serializer import to_yaml
from kubewright.project.files import Project, load_project
from kubewright.project.secrets import variable_for
from kubewright.project.stack_editor import set_entry
from kubewright.project.stacks import find_file

Command = TypeVar("Command", bound=Callable[..., None])


def _stack_options(function: Command) -> Command:
    folder = click.Path(file_okay=False, path_type=Path)
    function = click.option("--stack", default="default", help="The stack.", show_default=True)(function)
    return click.option("-C", "directory", type=folder, default=".", help="The project's folder.")(function)


@click.group()
def command() -> None:
    """Read and set a stack's settings, in kubewright.<stack>.yaml."""


@command.command("get")
@click.argument("name", required=False)
@click.option("--show-secrets", is_flag=True, help="Read secrets and print their values.")
@_stack_options
def get_setting(name: str | None, show_secrets: bool, directory: Path, stack: str) -> None:
    """Print one setting, or all of them."""
    project = load_project(directory, stack)
    names = [*project.config, *project.secrets]
    if name is None:
        click.echo(to_yaml({setting: _shown(project, setting, show_secrets) for setting in names}), nl=False)
    elif name in names:
        click.echo(concat(_shown(project, name, show_secrets)))
    else:
        raise KubewrightError(f"stack {stack} has no setting {name}", remedy=did_you_mean(name, names))


@command.command("set")
@click.argument("name")
@click.argument("value", required=False)
@click.option("--json", "as_json", is_flag=True, help="VALUE is JSON, such as a list or a quoted number.")
@click.option("--env", metavar="VARIABLE", help="A secret, read from this environment variable.")
@click.option("--file", metavar="PATH", help="A secret, read from this file, relative to the project.")
@click.option("--sops", metavar="PATH", help="A secret, read from this SOPS file, relative to the project.")
@click.option("--key", metavar="PATH", help="Where in the SOPS file it is, if not under NAME.")
@click.option("--secret", is_flag=True, hidden=True)
@_stack_options
def set_setting(
    name: str, value: str | None, as_json: bool, secret: bool, directory: Path, stack: str, **place: str | None
) -> None:
    """Set NAME to VALUE, or say where a secret is read from. A secret's value is never written."""
    project = load_project(directory, stack)
    file = find_file(project.directory, f"kubewright.{stack}") or project.directory / f"kubewright.{stack}.yaml"
    reference = {key: given for key, given in place.items() if given}
    if value is not None and (secret or name in project.secrets or name in project.declared_secrets):
        remedy = f"Say where to read it with --env, --file or --sops, or set {variable_for(name)}."
        raise KubewrightError(f"{name} is a secret, and secrets are never written to {file.name}", remedy=remedy)
    if value is not None and not reference:
        set_entry(file, "config", name, _parse(value, as_json), leaving="secrets")
    elif value is None and set(reference) in ({"env"}, {"file"}, {"sops"}, {"sops", "key"}):
        set_entry(file, "secrets", name, reference, leaving="config")
    else:
        raise click.UsageError("Give one of VALUE, --env, --file and --sops. --key goes with --sops.")


def _shown(project: Project, name: str, show_secrets: bool) -> Json:
    if name in project.secrets:
        if not show_secrets:
            return f"(secret, from {project.secrets[name]})"
        from kubewright.api import Stack

        return Stack(project.directory, stack=project.stack).secret(name)
    return "(secret)" if name in project.declared_secrets and not show_secrets else project.config[name]


def _parse(value: str, as_json: bool) -> Json:
    """Without --json, only integers, true and false are not text, so that a version such as 1.10 stays as it is."""
    try:
        parsed = msgspec.json.decode(value)
    except (ValueError, RecursionError):
        if as_json:
            raise KubewrightError("the value is not JSON") from None
        return value
    return parsed if as_json or (isinstance(parsed, int) and abs(parsed) < 2**53 and concat(parsed) == value) else value
