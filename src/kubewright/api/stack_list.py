"""Which stacks exist."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from kubewright.api.loops import run_interruptibly
from kubewright.api.stack import PathLike
from kubewright.api.workspace import ClusterChoice, cluster_choice
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Notice
from kubewright.kube.client import Client
from kubewright.project.files import Project, has_project, load_project
from kubewright.project.stacks import check_namespace
from kubewright.state.document import Run as PastRun

if TYPE_CHECKING:
    from kubewright.state.listing import Found


class StackSummary(Struct, frozen=True):
    project: str
    stack: str
    namespace: str
    location: str
    """Where its state is."""
    objects: int | None = None
    last_run: PastRun | None = None
    """The last one that changed something."""
    problem: str | None = None
    """Why its state cannot be read. Its objects and its last run are then unknown."""


def list_stacks(
    directory: PathLike = ".",
    *,
    all_namespaces: bool = False,
    project: str | None = None,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: PathLike | None = None,
    sandbox: bool = False,
    on_event: Emit | None = None,
) -> list[StackSummary]:
    """The stacks whose state is in a namespace, or in the file or bucket that the folder's project uses.

    `project` leaves out those of other projects. `on_event` is told if the user may not see all namespaces.
    """
    from kubewright.engine import stack_list

    cluster = cluster_choice(namespace, context, kubeconfig, sandbox)
    if namespace:
        check_namespace(namespace)
    folder = Path(directory).absolute()
    local = load_project(folder, "default") if has_project(folder) else None
    if local and project not in (None, local.name):
        local = None

    async def find() -> "list[Found]":
        if local is None or local.state in (None, "cluster"):
            return await _in_cluster(cluster, local, namespace, all_namespaces, on_event)
        held = await stack_list.outside_clusters(local.state, local.directory)
        if all_namespaces or not namespace:
            return held
        return [found for found in held if found.problem or found.stack.namespace == namespace]

    summaries = map(_summary, run_interruptibly(find, stop_on_signals=False))
    chosen = (summary for summary in summaries if project in (None, summary.project) or summary.project == "?")
    return sorted(chosen, key=lambda summary: (summary.project, summary.stack, summary.namespace))


async def _in_cluster(
    cluster: ClusterChoice, local: Project | None, namespace: str | None, all_namespaces: bool, on_event: Emit | None
) -> "list[Found]":
    from kubewright.engine import stack_list
    from kubewright.state import listing

    def warn(text: str) -> None:
        if on_event:
            on_event(Notice(text, warning=True))

    if local:
        cluster, namespace = replace(cluster, context=cluster.context or local.context), namespace or local.namespace
    async with Client(cluster.connect(), warn) as client:
        default = client.connection.namespace or "default"
        if not all_namespaces:
            return await listing.in_cluster(client, check_namespace(namespace or default))
        likely = {default, namespace or default, *(_pinned_namespaces(local) if local else ())}
        return await stack_list.in_all_namespaces(client, likely, warn)


def _pinned_namespaces(project: Project) -> set[str]:
    pinned = set()
    for stack in project.stacks_with_files():
        with suppress(KubewrightError):  # A mistake in one stack's file must not hide the others.
            pinned.add(check_namespace(load_project(project.directory, stack).namespace or ""))
    return pinned


def _summary(found: "Found") -> StackSummary:
    from kubewright.api.state import shown

    stack, state = found.stack, found.state
    summary = StackSummary(stack.project, stack.stack, stack.namespace, found.location, problem=found.problem)
    if state is None:
        return summary
    return replace(summary, objects=len(shown(state.records)), last_run=state.history[-1] if state.history else None)
