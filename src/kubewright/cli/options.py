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
        raise ValueError("it is empty")
    return text


def duration(text: str) -> float:
    try:
        return parse_duration(text)
    except KubewrightError as error:
        raise ValueError(str(error)) from None


project = together(
    click.option(
        "-C", "directory", type=click.Path(True, False, path_type=Path), default=".", help="The project's folder."
    ),
    click.option("--project", metavar="NAME", help="The project's name, where there is no project file."),
    click.option(
        "--stack", metavar="NAME", default="default", show_default=True, help="One deployment of the project."
    ),
    click.option(
        "-n", "--namespace", type=not_empty, metavar="NAME", help="Holds the state, and the objects that name no other."
    ),
)
cluster = together(
    click.option("--context", type=not_empty, metavar="NAME", help="The kubeconfig's context."),
    click.option("--kubeconfig", type=click.Path(dir_okay=False, path_type=Path), help="Instead of KUBECONFIG."),
    flag("--sandbox", "Use the local control plane, and start it if need be."),
)
stack = together(project, cluster, flag("--verbose", "Log each request and each program run, with its time.", "-v"))


def _inputs(hidden: bool) -> Callable[[F], F]:
    option = partial(click.option, hidden=hidden)
    return together(
        option("-f", "--file", "files", multiple=True, metavar="FILE|DIR|GLOB|URL|-", help="Manifests. Repeatable."),
        option("-k", "--kustomize", type=not_empty, multiple=True, metavar="DIR", help="A kustomization."),
        option("--chart", type=not_empty, metavar="REF", help="A Helm chart. Its release has the project's name."),
        option("--version", type=not_empty, metavar="V", help="With --chart."),
        option("--values", multiple=True, metavar="FILE", help="With --chart. Repeatable."),
        option("--set", "assignments", multiple=True, metavar="K=V", help="With --chart. Repeatable."),
        option("--config", multiple=True, metavar="NAME=VALUE", help="A setting, for this run only. Repeatable."),
    )


inputs = _inputs(hidden=False)
unused_inputs = _inputs(hidden=True)
"""For commands that work from state, so that one command line serves them and `up` alike."""
target = click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Only this, and all below it. Repeatable."
)
show_secrets = flag("--show-secrets", "Do not mask secrets.")
json = flag("--json", "Print JSON.")
detailed_exitcode = flag("--detailed-exitcode", "Exit with 2 if changes are pending.")
allow_data_loss = flag("--allow-data-loss", "Allow deleting claims, volumes, clusters and others' objects.")
no_hooks = flag("--no-hooks", "Skip the hooks of charts.")
review = together(
    click.option(
        "--policy",
        "policies",
        multiple=True,
        metavar="COMMAND",
        help="May refuse the plan's JSON. Repeatable.",
    ),
    flag("--details", "Show the whole plan, with the content of new objects."),
    flag("--summary", "Show one line for each object."),
)
planning = together(
    target,
    flag("--adopt", "Take over objects that exist already."),
    flag("--force-conflicts", "Take fields that another manager applies."),
    allow_data_loss,
    no_hooks,
    show_secrets,
    review,
    json,
)
strict = flag("--strict", "Also remove the fields that people added by hand.")
create_stack = flag("--create-stack", "Allow a stack that has no stack file and no state.")
timeout = click.option("--timeout", type=duration, metavar="90s", help="For each object, and the lock.  [default: 10m]")
waiting = together(flag("--no-wait", "Keep the order, but do not wait for readiness."), timeout)
logs = flag("--logs", "Show the logs of Jobs, hooks and new Pods while they are waited for.")
message = click.option("-m", "--message", default="", metavar="TEXT", help="A note for the stack's history.")
yes = flag("--yes", "Do not ask.", "-y")
unused_yes = click.option("--yes", "-y", is_flag=True, hidden=True)
