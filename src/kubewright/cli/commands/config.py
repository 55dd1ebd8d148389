"""`kubewright config`: a stack's settings."""

from pathlib import Path

import click
import msgspec

from kubewright.cli import options
from kubewright.graph.config import from_argument, readings
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.functions import concat
from kubewright.graph.values import Json
from kubewright.manifest.serializer import to_yaml
from kubewright.project.files import Project, load_project
from kubewright.project.secrets import variable_for
from kubewright.project.stack_editor import set_entry, set_pin
from kubewright.project.stacks import PINS, UNSUPPORTED_TARGET_KEYS, check_namespace, find_file

_stack_options = options.together(options.directory, options.stack_name)


@click.group()
def command() -> None:
    """Read and change a stack's settings, which are kept in kubewright.STACK.yaml."""


@command.command("get")
@click.argument("name", required=False)
@click.option("--show-secrets", is_flag=True, help="Read secret settings and print their values.")
@_stack_options
def get_setting(name: str | None, show_secrets: bool, directory: Path, stack: str) -> None:
    """Print the setting NAME, or all of the stack's settings."""
    project = load_project(directory, stack)
    names = [*project.config, *project.secrets]
    if name is None:
        click.echo(to_yaml({setting: _shown(project, setting, show_secrets) for setting in names}), nl=False)
    elif name in names:
        click.echo(concat(_shown(project, name, show_secrets)))
    elif name in PINS and (pinned := getattr(project, PINS[name])):
        click.echo(pinned)
    else:
        raise KubewrightError(f"stack {stack} has no setting {name}", remedy=did_you_mean(name, names))


@command.command("set")
@click.argument("name")
@click.argument("value", required=False)
@click.option("--json", "as_json", is_flag=True, help="Parse VALUE as JSON, such as a list or a quoted number.")
@click.option("--env", metavar="VARIABLE", help="Make NAME a secret that is read from this environment variable.")
@click.option(
    "--file", metavar="PATH", help="Make NAME a secret that is read from this file, relative to the project's folder."
)
@click.option(
    "--sops",
    metavar="PATH",
    help="Make NAME a secret that is read from this SOPS file, relative to the project's folder.",
)
@click.option("--key", metavar="PATH", help="The secret's path inside the SOPS file. By default it is NAME.")
@click.option(
    "--pin/--setting",
    default=None,
    help="If the program has a setting named context or namespace, choose which to change: "
    "where the stack is deployed (--pin), or the program's setting (--setting).",
)
@click.option("--secret", is_flag=True, hidden=True)
@_stack_options
def set_setting(
    name: str,
    value: str | None,
    as_json: bool,
    pin: bool | None,
    secret: bool,
    directory: Path,
    stack: str,
    **secret_source: str | None,
) -> None:
    """Set NAME to VALUE, or record where the secret NAME is read from.

    A secret's value is never written to the file. The names `context` and `namespace` are special: they pin the
    cluster and the namespace that the stack is deployed to.

    \b
    Examples:
      kubewright config set replicas 3 --stack prod
      kubewright config set context prod-eu --stack prod
      kubewright config set password --env DB_PASSWORD
    """
    project = load_project(directory, stack)
    file = find_file(project.directory, f"kubewright.{stack}") or project.directory / f"kubewright.{stack}.yaml"
    reference = {key: given for key, given in secret_source.items() if given}
    if _is_pin(project, name, pin):
        if not value or as_json or secret or reference:
            raise click.UsageError(f"Give the {PINS[name]}'s name, as plain text.")
        set_pin(file, PINS[name], check_namespace(value) if PINS[name] == "namespace" else value)
        return
    if value is not None and (secret or name in project.secrets or name in project.declared_secrets):
        remedy = f"Say where to read it with --env, --file or --sops, or set {variable_for(name)}."
        raise KubewrightError(f"{name} is a secret, and secrets are never written to {file.name}", remedy=remedy)
    if value is not None and not reference:
        set_entry(file, "config", name, _parse_json(value) if as_json else from_argument(value), remove_from="secrets")
    elif value is None and set(reference) in ({"env"}, {"file"}, {"sops"}, {"sops", "key"}):
        set_entry(file, "secrets", name, reference, remove_from="config")
    else:
        raise click.UsageError("Give one of VALUE, --env, --file and --sops. --key can only be used with --sops.")


def _is_pin(project: Project, name: str, asked_for_pin: bool | None) -> bool:
    """Whether the name says where the stack runs, and is not one of the program's settings."""
    if name in UNSUPPORTED_TARGET_KEYS:
        raise KubewrightError(f"{name} is not supported", remedy="Pin a cluster with `config set context NAME`.")
    if name not in PINS:
        if asked_for_pin:
            raise click.UsageError("Only context and namespace can be pinned.")
        return False
    if asked_for_pin is None and name == PINS[name] and project.has_setting(name):
        raise KubewrightError(
            f"stack {project.stack} has a setting named {name}, which does not choose where it runs",
            remedy=f"Pass --pin to pin the stack's {name}, or --setting to change that setting.",
        )
    return asked_for_pin is not False


def _shown(project: Project, name: str, show_secrets: bool) -> Json:
    if name in project.secrets:
        if not show_secrets:
            return f"(secret, from {project.secrets[name]})"
        from kubewright.api import Stack

        return Stack(project.directory, stack=project.stack).secret(name)
    if name in project.declared_secrets and not show_secrets:
        return "(secret)"
    value, *others = readings(project.config[name])
    if isinstance(value, int | float) and others and others[0] != concat(value):
        return others[0]  # As it was typed, such as 1.10.
    return value


def _parse_json(value: str) -> Json:
    try:
        return msgspec.json.decode(value)
    except (ValueError, RecursionError):
        raise KubewrightError(
            "the value is not valid JSON", remedy="Correct it, or leave out --json to set plain text."
        ) from None
