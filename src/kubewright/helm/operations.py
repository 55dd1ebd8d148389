"""Having the real Helm install, roll back and uninstall a release, through the run's own client."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from kubewright.helm.gateway import Reply, gateway
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.program import helm, is_helm_3
from kubewright.helm.records import Revision
from kubewright.helm.template import TemplateJob
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json

Flags = Mapping[str, object]
Send = Callable[[Request], Awaitable[bytes | AsyncGenerator[bytes, None]]]
"""Passes one of Helm's requests on to the cluster, or refuses it."""


@asynccontextmanager
async def _connected(send: Send) -> AsyncIterator[dict[str, str]]:
    async def relay(request: Request) -> Reply:
        if not request.path.startswith("/openapi/") and not request.path.endswith("/log"):
            request = structs.replace(request, accept="application/json")
        return Reply(await send(request))

    async with gateway(relay) as variables:
        yield variables


async def _forcing(revision: Revision | None) -> Flags:
    """The plan has shown every field that is taken back. Helm 4 asks for the flag only where it applies server-side."""
    return {
        "force-conflicts": not await is_helm_3() and (not revision or revision.release.get("apply_method") == "ssa")
    }


async def upgrade(
    send: Send, job: TemplateJob, inputs: ReleaseInputs, revision: Revision | None, flags: Flags, directory: Path
) -> None:
    """Run `helm upgrade --install`."""
    helm_3 = await is_helm_3()
    own: dict[str, object] = {
        "install": True,
        "reset-values": True,
        "create-namespace": inputs.create_namespace,
        "description": inputs.description,
        "atomic" if helm_3 else "rollback-on-failure": inputs.atomic,
        "cleanup-on-fail": inputs.cleanup_on_fail,
        "history-max": inputs.max_history,
        "wait-for-jobs": inputs.wait_for_jobs,
        "skip-crds": inputs.skip_crds,
        "disable-openapi-validation": inputs.disable_openapi_validation,
        "render-subchart-notes": inputs.render_subchart_notes,
    }
    if inputs.force_update:
        own |= {"force": True} if helm_3 else {"force-replace": True, "server-side": "false"}
    else:
        own |= await _forcing(revision)
    command = inputs.renderer.command_line(directory) if inputs.renderer else []
    with job.chart.assembled() as path, _post_renderer(command, helm_3) as (rendering, plugins):
        async with _connected(send) as variables:
            all_flags = {**job.flags(), **own, **rendering, **flags}
            await helm(
                "upgrade",
                [job.name, path],
                all_flags,
                stdin=to_json(job.values),
                variables=variables | plugins,
                directory=directory,
            )


@contextmanager
def _post_renderer(command: Sequence[str | Path], helm_3: bool) -> Iterator[tuple[Flags, dict[str, str]]]:
    """Yield Helm's flags and variables. Helm 4 runs only plugins, so it gets a plugin that runs the command."""
    if not command or helm_3:
        yield {"post-renderer": command[0] if command else None, "post-renderer-args": list(command[1:])}, {}
        return
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "kubewright", "version": "1.0.0"}
    runtime = {"runtime": "subprocess", "runtimeConfig": {"platformCommand": [{"command": "${KUBEWRIGHT_RENDERER}"}]}}
    with TemporaryDirectory() as folder:
        Path(folder, "kubewright").mkdir()
        Path(folder, "kubewright", "plugin.yaml").write_bytes(to_json(plugin | runtime))
        flags = {"post-renderer": "kubewright", "post-renderer-args": list(command[1:])}
        yield flags, {"HELM_PLUGINS": folder, "KUBEWRIGHT_RENDERER": str(command[0])}


async def lint(job: TemplateJob) -> None:
    with job.chart.assembled() as path:
        await helm("lint", [path], job.flags(), stdin=to_json(job.values))


async def roll_back(send: Send, revision: Revision, number: int, flags: Flags) -> None:
    """Run `helm rollback`, which generates no value anew. `number` is the revision's place in Helm's history."""
    own = {"namespace": revision.release["namespace"], **await _forcing(revision)}
    async with _connected(send) as variables:
        await helm("rollback", [revision.release["name"], str(number)], {**flags, **own}, variables=variables)


async def uninstall(send: Send, namespace: str, name: str, flags: Flags) -> None:
    async with _connected(send) as variables:
        await helm(
            "uninstall", [name], {"namespace": namespace, "ignore-not-found": True, **flags}, variables=variables
        )
