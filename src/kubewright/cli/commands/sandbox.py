"""`kubewright sandbox`: a local control plane."""

import shlex

import click
from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import url

name_option = click.option(
    "--name",
    metavar="NAME",
    default="default",
    show_default=True,
    help="The sandbox's name. Each name is a separate cluster.",
)


@click.group()
def command() -> None:
    """Run a local cluster for trying things out, without Docker or root.

    It is a real Kubernetes control plane with a simulated node: Pods become ready, but no containers run. Pass
    --sandbox to another command to use it.
    """


@command.command()
@name_option
@click.option("--webhooks/--no-webhooks", default=None, help="Call admission webhooks. This is off by default.")
@click.option("--all-apis/--no-all-apis", default=None, help="Serve every alpha and beta API. This is off by default.")
@click.option(
    "--controllers/--no-controllers",
    default=None,
    help="Run the controller manager, the scheduler and the simulated node. This is on by default.",
)
def up(name: str, **switches: bool | None) -> None:
    """Start the sandbox in the background, and print the path of its kubeconfig.

    The sandbox remembers its options. Changing one restarts it and keeps its objects.

    \b
    To use it with kubectl:
      export KUBECONFIG="$(kubewright sandbox up)"
    """
    sandbox = Sandbox.named(name)
    chosen = {switch: value for switch, value in switches.items() if value is not None}
    kubeconfig = sandbox.up(replace(sandbox.options, **chosen))
    click.echo("The sandbox is up: a real control plane with a simulated node. Containers do not run.", err=True)
    click.echo(f"For kubectl: export KUBECONFIG={shlex.quote(str(kubeconfig))}", err=True)
    click.echo(kubeconfig)


@command.command()
@name_option
def down(name: str) -> None:
    """Stop the sandbox and delete its cluster, with every object in it."""
    existed = Sandbox.named(name).down()
    click.echo(f"Deleted sandbox {name}." if existed else f"There is no sandbox {name}.", err=True)


@command.command()
@name_option
def status(name: str) -> None:
    """Show the sandbox's address and processes. The exit code is 1 unless all of them are running."""
    sandbox = Sandbox.named(name)
    remedy = "Start it with `kubewright sandbox up" + ("`." if name == "default" else f" --name {name}`.")
    if (settings := sandbox.settings) is None:
        raise KubewrightError(f"there is no sandbox {name}", remedy=remedy)
    rows = {
        "kubeconfig": str(sandbox.kubeconfig),
        "server": url(settings.ports.apiserver),
        "webhook admission": "on" if settings.options.webhooks else "off",
    }
    for process in sandbox.processes():
        rows[process.name] = f"running (pid {pid})" if (pid := process.pid()) else f"stopped; see {process.log}"
    for label, value in rows.items():
        click.echo(f"{label:<25}{value}")
    if not sandbox.is_running():
        raise KubewrightError(f"sandbox {name} is not running", remedy=remedy)
