"""`kubewright sandbox`: a local control plane."""

import shlex

import click
from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import url

name_option = click.option("--name", default="default", show_default=True, help="Which sandbox; each is a cluster.")


@click.group()
def command() -> None:
    """Run a real Kubernetes control plane on this machine. Its node is simulated: containers do not run."""


@command.command()
@name_option
@click.option("--webhooks/--no-webhooks", default=None, help="Call admission webhooks. Off in a new sandbox.")
@click.option("--all-apis/--no-all-apis", default=None, help="Serve every alpha and beta API. Off in a new sandbox.")
@click.option("--controllers/--no-controllers", default=None, help="Run controllers and the node. On in a new sandbox.")
def up(name: str, **switches: bool | None) -> None:
    """Start the sandbox if need be, leave it running and print the path of its kubeconfig."""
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
    """Show the sandbox's address and processes. Exits 1 unless all of them run."""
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
