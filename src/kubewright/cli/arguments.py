"""The options that a command was given."""

from pathlib import Path

import click
from msgspec import Struct

from kubewright.api import Inputs, Stack
from kubewright.cli.options import check_chart_options, check_cluster_choice
from kubewright.cli.settings import given_settings
from kubewright.cli.views.detail import Detail
from kubewright.graph.events import Emit


class Arguments(Struct, frozen=True):
    directory: Path = Path()
    project: str | None = None
    stack: str = "default"
    namespace: str | None = None
    context: str | None = None
    kubeconfig: Path | None = None
    sandbox: bool = False
    files: tuple[str, ...] = ()
    kustomize: tuple[str, ...] = ()
    chart: str | None = None
    version: str | None = None
    values: tuple[str, ...] = ()
    assignments: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    adopt: bool = False
    force_conflicts: bool = False
    strict: bool = False
    create_stack: bool = False
    allow_data_loss: bool = False
    no_hooks: bool = False
    no_wait: bool = False
    timeout: float | None = None
    show_secrets: bool = False
    json: bool = False
    yes: bool = False
    verbose: bool = False
    policies: tuple[str, ...] = ()
    details: bool = False
    summary: bool = False

    def __post_init__(self) -> None:
        check_cluster_choice(self.sandbox, self.kubeconfig, self.context)
        check_chart_options(self.chart, self.version, self.values, self.assignments)
        if self.config and (self.files or self.kustomize or self.chart):
            raise click.UsageError("--config cannot be used with -f, -k or --chart. A chart takes --set and --values.")
        if self.details and self.summary:
            raise click.UsageError("Choose one of --details and --summary.")

    @property
    def detail(self) -> Detail:
        return Detail.FULL if self.details else Detail.SUMMARY if self.summary else Detail.NORMAL

    def open_stack(self, on_event: Emit) -> Stack:
        inputs = Inputs(
            files=self.files,
            kustomize=self.kustomize,
            chart=self.chart,
            version=self.version,
            values=self.values,
            set=self.assignments,
        )
        return Stack(
            self.directory,
            stack=self.stack,
            namespace=self.namespace,
            context=self.context,
            kubeconfig=self.kubeconfig,
            config=given_settings(self.config, self.directory, self.stack),
            on_event=on_event,
            project=self.project,
            inputs=inputs,
            sandbox=self.sandbox,
            stop_on_signals=True,
            policies=self.policies,
        )
