"""Chart: a chart's objects as ordinary children, between two children that run its hooks."""

from contextlib import suppress

import msgspec

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.component import Child, Contents, Request
from kubewright.contracts.view import PlanView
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
from kubewright.providers.helm.chart.markers import Adoption, ChartData, Marker, memory_entry
from kubewright.providers.helm.templates import template_view

SCOPES, PRE_HOOKS, RESOURCES, POST_HOOKS = range(4)


async def expand(request: Request) -> Contents:
    inputs, plan = typed(request.inputs, ChartInputs), request.view
    inputs.guard_secrets(request.secrets)
    name, namespace = inputs.release_name(request.name), inputs.namespace or request.namespace or "default"
    chart = await locate(inputs, request.directory, plan.warn if plan else lambda _: None)
    job = Job(chart, name, namespace, inputs.merged_values(request.directory), inputs.set, inputs.skip_crds)
    if request.cluster and plan:
        objects, phases = await _in_cluster(job, inputs, request.cluster, plan)
        pre, post = phases.bodies()
        hooks = [
            Child(pre, type="hooks", stage=PRE_HOOKS, embedded="hooks"),
            Child(post, type="hooks", stage=POST_HOOKS, embedded="hooks"),
        ]
    else:
        objects, hooks = await post_render(await render(job), inputs.post_renderer, request.directory), []
    objects = [one for one in objects if one.role != "hook" or (inputs.include_hooks and not hooks)]
    # The hook children alone must not make an empty program look like one with objects.
    has_work = objects or any(child.body["hooks"] for child in hooks)
    return Contents([*(_child(one, inputs) for one in objects), *hooks] if has_work else [])


def _child(one: Rendered, inputs: ChartInputs) -> Child:
    options = Options(retain_on_delete=is_kept(one.manifest) or None, skip_await=inputs.skip_await)
    stage = SCOPES if one.role == "crd" or one.manifest["kind"] == "Namespace" else RESOURCES
    return Child(one.manifest, Source(one.source), namespace=inputs.namespace or None, options=options, stage=stage)


async def _in_cluster(job: Job, inputs: ChartInputs, cluster: Cluster, plan: PlanView) -> tuple[list[Rendered], Marker]:
    record = plan.records.get(records.hooks_key(job.name, job.namespace, cluster.name, "post"))
    progress, stored = ChartData.of(record), None
    if not progress.installed:
        with suppress(ApiError):  # One who may not list Secrets has no release to adopt.
            stored = await records.latest(cluster.client, job.namespace, job.name)
    view = template_view(plan, cluster)
    entry = memory_entry(job.name, job.namespace)
    remembered = cluster.vault.get(entry)
    memory = msgspec.json.decode(remembered, type=Memory) if remembered else None
    upgrade = stored.number > 1 if stored else progress.installed
    objects, latest = await Settling(job, view, cluster.vault.digest).run(memory, upgrade=upgrade)
    if latest is not memory:
        cluster.vault.put(entry, msgspec.json.encode(latest).decode())
    hooks = [one.manifest for one in objects if one.role == "hook"]
    plan.secrets.learn([*view.found, *(one.manifest for one in objects)])
    cluster.promised |= {(api.api_version, api.kind): api for api in apis_defined_by(hooks)}
    revision = latest.revision
    if inputs.post_renderer:
        objects = await post_render(objects, inputs.post_renderer, plan.directory)
        revision = cluster.vault.digest(msgspec.json.encode(objects))
    adoption = _adoption(stored, objects, job.namespace) if stored else None
    return objects, Marker(job.name, job.namespace, revision, hooks, adoption)


def _adoption(stored: records.Revision, objects: list[Rendered], namespace: str) -> Adoption:
    theirs, ours = (
        {one.key(namespace): one.manifest for one in side if one.role == "resource"}
        for side in (stored.objects(), objects)
    )
    deployed = stored.status == "deployed"
    return Adoption(
        deployed or stored.number > 1,
        deployed and theirs == ours,
        [f"{key.kind} {key.name}" for key in theirs if key not in ours],
    )
