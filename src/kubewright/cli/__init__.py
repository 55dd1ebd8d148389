"""The command line: parse, call, render."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from kubewright.cli import streams
from kubewright.graph.errors import KubewrightError, did_you_mean

# Listed here so that `--help` loads no command.
COMMANDS = {
    "plan": "Show what `up` would change, checked by a server-side dry-run.",
    "up": "Apply the changes and wait until every object is ready.",
    "rollback": "Restore an earlier revision of the stack.",
    "destroy": "Delete every object that the stack owns.",
    "status": "Show whether each of the stack's objects is ready.",
    "refresh": "Report drift and update the stack's outputs.",
    "render": "Print the manifests, without contacting a cluster.",
    "output": "Print the stack's outputs.",
    "history": "List the stack's revisions, or show one.",
    "graph": "Print the objects' dependencies as a Mermaid flowchart.",
    "new": "Create a project in Python, Go, TypeScript or YAML.",
    "gen": "Generate Python, Go or TypeScript types from CRDs.",
    "sdk": "Install or update the SDK of a project or a library.",
    "import": "Write a project from existing objects or manifests.",
    "config": "Read and change a stack's settings.",
    "stack": "List the stacks that have been deployed.",
    "state": "Inspect, repair and move a stack's state.",
    "sandbox": "Run a local cluster for trying things out.",
}
_IN_OTHER_TOOLS = {
    "apply": "up",
    "install": "up",
    "preview": "plan",
    "diff": "plan",
    "delete": "destroy",
    "init": "new",
    "undo": "rollback",
}


class Commands(click.Group):
    """Loads a command's module only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from importlib import import_module

        if cmd_name not in COMMANDS:
            hint = did_you_mean(_IN_OTHER_TOOLS.get(cmd_name, cmd_name), COMMANDS)
            ctx.fail(f"No such command {cmd_name!r}. {hint or ''}".rstrip())
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"kubewright.cli.commands.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="kubewright")
def cli() -> None:
    """Deploy to Kubernetes from manifests, Helm charts, kustomizations or a program.

    A project describes a set of objects. A stack is one deployment of a project, such as dev or prod.

    \b
    To try it on a local cluster:
      kubewright new python shop
      kubewright up -C shop --sandbox

    Run `kubewright COMMAND --help` for the options of a command.
    """


def run() -> int:
    try:
        return int(cli.main(prog_name="kubewright", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
    except UnicodeEncodeError:
        click.echo("error: an argument, environment variable or file name is not valid text in this locale", err=True)
    except KubewrightError as error:
        from kubewright.cli.views.safety import printable

        for single in error.errors:
            click.echo(f"error: {printable(str(single))}", err=True)
    except OSError as error:  # Such as a full disk under the output.
        with suppress(OSError):
            cause = ": ".join(str(part) for part in (error.filename, error.strerror) if part)
            click.echo(f"error: {cause or error}", err=True)
    return 1


def main() -> NoReturn:
    gc.set_threshold(200_000, 20, 20)  # A run builds large trees of JSON, and few cycles.
    streams.prepare()
    code = run()
    # Tearing the interpreter down would free every object one by one, which is slow after a large run.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)
