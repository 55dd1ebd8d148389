"""The options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def flag(name: str, help: str, *aliases: str) -> Callable[[F], F]:
    return click.option(name, *aliases, is_flag=True, help=help)


def not_empty(text: str) -> str:
    """An unset variable, as in `--context "$CONTEXT"`, must not choose the default."""
    if not text:
        raise ValueError("it is empty. If it comes from a variable, check that the variable is set.")
    return text


def duration(text: str) -> float:
    try:
        return parse_duration(text)
    except KubewrightError as error:
        raise ValueError(str(error)) from None


def check_cluster_choice(sandbox: bool, kubeconfig: Path | None, context: str | None) -> None:
    if sandbox and (kubeconfig or context):
        raise click.UsageError("--sandbox cannot be combined with --kubeconfig or --context.")


def check_chart_options(chart: str | None, *given: object) -> None:
    if any(given) and not chart:
        raise click.UsageError("--version, --values and --set can only be used with --chart.")


directory = click.option(
    "-C",
    "directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project's folder. By default it is the current one.",
)
stack_name = click.option(
    "--stack",
    metavar="NAME",
    default="default",
    show_default=True,
    help="The stack, which is one deployment of the project, such as dev or prod.",
)
project = together(
    directory,
    click.option("--project", metavar="NAME", help="The project's name. Give it when there is no kubewright.yaml."),
    stack_name,
    click.option(
        "-n",
        "--namespace",
        type=not_empty,
        metavar="NAME",
        help="The namespace for the stack's state, and for objects that do not set their own.",
    ),
)
cluster = together(
    click.option("--context", type=not_empty, metavar="NAME", help="The kubeconfig context to use."),
    click.option(
        "--kubeconfig",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The kubeconfig file to use, instead of $KUBECONFIG or ~/.kube/config.",
    ),
    flag("--sandbox", "Use the local sandbox cluster, and start it if it is not running."),
)
stack = together(
    project, cluster, flag("--verbose", "Log each API request and each subprocess, with its duration.", "-v")
)


def chart_options(hidden: bool = False) -> Callable[[F], F]:
    """The options that go with --chart."""
    option = partial(click.option, hidden=hidden)
    return together(
        option("--version", type=not_empty, metavar="VERSION", help="The version of the chart."),
        option("--values", multiple=True, metavar="FILE", help="A values file for the chart. Repeatable."),
        option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="A value for the chart, as with Helm's --set. Repeatable.",
        ),
    )


def _inputs(hidden: bool) -> Callable[[F], F]:
    option = partial(click.option, hidden=hidden)
    return together(
        option(
            "-f",
            "--file",
            "files",
            multiple=True,
            metavar="PATH",
            help="Use the manifests in a file, folder, glob or URL, or - for standard input. Repeatable.",
        ),
        option(
            "-k", "--kustomize", type=not_empty, multiple=True, metavar="DIR", help="Use a kustomization. Repeatable."
        ),
        option(
            "--chart",
            type=not_empty,
            metavar="CHART",
            help="Use a Helm chart: a folder, archive, URL, repo/name or oci:// reference. "
            "The release name is the project's name.",
        ),
        chart_options(hidden),
        option(
            "--config",
            multiple=True,
            metavar="NAME=VALUE",
            help="Override one of the program's settings for this run. Repeatable.",
        ),
    )


def _timeout(help: str) -> Callable[[F], F]:
    help = f"{help}, such as 90s or 1h.  [default: 10m]"
    return click.option("--timeout", type=duration, metavar="DURATION", help=help)


inputs = _inputs(hidden=False)
target = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME",
    help="Act only on this object or component: NAME, KIND/NAME or KIND/NAMESPACE/NAME. Repeatable.",
)
show_secrets = flag("--show-secrets", "Print secret values instead of masking them.")
json = flag("--json", "Print the result as JSON.")
json_events = flag("--json", "Print the run's events as JSON, one on each line.")
allow_data_loss = flag(
    "--allow-data-loss", "Allow the changes that the plan marks as data loss, such as deleting a PersistentVolumeClaim."
)
no_hooks = flag("--no-hooks", "Skip the hooks of Helm charts. They do not run later.")
review = together(
    click.option(
        "--policy",
        "policies",
        multiple=True,
        metavar="COMMAND",
        help="Pass the plan as JSON to this command, and stop if the command fails. Repeatable.",
    ),
    flag("--details", "Show the whole plan, including the manifests of new objects."),
    flag("--summary", "Show only one line for each object in the plan."),
)
planning = together(
    target,
    flag("--adopt", "Take over objects that already exist and do not belong to this stack."),
    flag("--force-conflicts", "Take over fields that another field manager has applied."),
    no_hooks,
    show_secrets,
    review,
)
strict = flag("--strict", "Also remove fields that were added by hand, such as with `kubectl edit`.")
create_stack = flag(
    "--create-stack", "Allow a new stack that has no kubewright.STACK.yaml, in a project whose other stacks have one."
)
lock_timeout = _timeout("How long to wait for the stack's lock")
waiting = together(
    flag("--no-wait", "Do not wait for objects to be ready or gone, except where another object depends on that."),
    _timeout("How long to wait for each object and for the stack's lock"),
)
logs = flag("--logs", "Show the logs of Jobs, hooks and new Pods while waiting for them.")
message = click.option("-m", "--message", default="", metavar="TEXT", help="A note to keep in the stack's history.")
yes = flag("--yes", "Do not ask for confirmation.", "-y")

# Some commands accept and ignore these, so that a script can give every command the same options as `up`.
unused_inputs = _inputs(hidden=True)
unused_yes = click.option("--yes", "-y", is_flag=True, hidden=True)
unused_apply_options = together(
    unused_yes,
    click.option("--allow-data-loss", is_flag=True, hidden=True),
    click.option("--no-wait", is_flag=True, hidden=True),
    click.option("--timeout", type=duration, metavar="DURATION", hidden=True),
)
