"""Chart: a chart's objects as ordinary children, between two children that run its hooks."""

from contextlib import suppress

import msgspec

from kubewright.components.base import Child, Request
from kubewright.graph.errors import Source
from kubewright.graph.inputs import typed
from kubewright.graph.nodes import Options
from kubewright.helm import records
from kubewright.helm.charts import locate
from kubewright.helm.hooks import is_kept
from kubewright.helm.inputs import ChartInputs
from kubewright.helm.rendering import Job, Rendered, post_render, render
from kubewright.helm.settling import Memory, Settling
from kubewright.helm.view import apis_defined_by
from kubewright.kube.errors import ApiError
from kubewright.providers.charts import view_of
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context
from kubewright.providers.hooks.phases import Adoption, Phases, Progress, hooks_key, memory_entry

SCOPES, PRE_HOOKS, RESOURCES, POST_HOOKS = range(4)


async def expand(request: Request) -> list[Child]:
    inputs, context = typed(request.inputs, ChartInputs), request.context
    inputs.guard_secrets(request.secrets)
    name, namespace = inputs.release_name(request.name), inputs.namespace or request.namespace or "default"
    chart = await locate(inputs, request.directory, context.warn if context else lambda _: None)
    job = Job(chart, name, namespace, inputs.merged_values(request.directory), inputs.set, inputs.skip_crds)
    if request.cluster and context:
        objects, phases = await _in_cluster(job, inputs, request.cluster, context)
        pre, post = phases.bodies()
        hooks = [Child(pre, type="hooks", stage=PRE_HOOKS), Child(post, type="hooks", stage=POST_HOOKS)]
    else:
        objects, hooks = await post_render(await render(job), inputs.post_renderer, request.directory), []
    objects = [one for one in objects if one.role != "hook" or (inputs.include_hooks and not hooks)]
    # The hook children alone must not make an empty program look like one with objects.
    has_work = objects or any(child.body["hooks"] for child in hooks)
    return [*(_child(one, inputs) for one in objects), *hooks] if has_work else []


def _child(one: Rendered, inputs: ChartInputs) -> Child:
    options = Options(retain_on_delete=is_kept(one.manifest) or None, skip_await=inputs.skip_await)
    stage = SCOPES if one.role == "crd" or one.manifest["kind"] == "Namespace" else RESOURCES
    return Child(one.manifest, Source(one.source), namespace=inputs.namespace or None, options=options, stage=stage)


async def _in_cluster(
    job: Job, inputs: ChartInputs, cluster: Cluster, context: Context
) -> tuple[list[Rendered], Phases]:
    record = context.journal.records.get(hooks_key(job.name, job.namespace, cluster.name, "post"))
    progress, stored = Progress.of(record), None
    if not progress.installed:
        with suppress(ApiError):  # One who may not list Secrets has no release to adopt.
            stored = await records.latest(cluster.client, job.namespace, job.name)
    view = view_of(context, cluster)
    entry = memory_entry(job.name, job.namespace)
    remembered = cluster.vault.get(entry)
    memory = msgspec.json.decode(remembered, type=Memory) if remembered else None
    upgrade = stored.revision > 1 if stored else progress.installed
    objects, latest = await Settling(job, view, cluster.vault.digest).run(memory, upgrade=upgrade)
    if latest is not memory:
        cluster.vault.put(entry, msgspec.json.encode(latest).decode())
    hooks = [one.manifest for one in objects if one.role == "hook"]
    context.secrets.learn([*view.found, *(one.manifest for one in objects)])
    cluster.promised |= {(api.api_version, api.kind): api for api in apis_defined_by(hooks)}
    revision = latest.revision
    if inputs.post_renderer:
        objects = await post_render(objects, inputs.post_renderer, context.directory)
        revision = cluster.vault.digest(msgspec.json.encode(objects))
    adoption = _adoption(stored, objects, job.namespace) if stored else None
    return objects, Phases(job.name, job.namespace, revision, hooks, adoption)


def _adoption(stored: records.Stored, objects: list[Rendered], namespace: str) -> Adoption:
    theirs, ours = (
        {one.key(namespace): one.manifest for one in side if one.role == "resource"}
        for side in (stored.objects(), objects)
    )
    deployed = stored.status == "deployed"
    return Adoption(
        deployed or stored.revision > 1,
        deployed and theirs == ours,
        [f"{key.kind} {key.name}" for key in theirs if key not in ours],
    )
