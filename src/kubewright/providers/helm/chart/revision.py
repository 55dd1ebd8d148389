"""The revision of a Chart that a run deploys, from what state, the vault and the cluster say of the last one."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.view import PlanView
from kubewright.helm import records
from kubewright.helm.hooks import hooks_for
from kubewright.helm.inputs import PostRenderer
from kubewright.helm.memory import Memory
from kubewright.helm.objects import Rendered
from kubewright.helm.revisions import Revisions
from kubewright.helm.taint import secret_field_values
from kubewright.helm.template import TemplateJob, post_render
from kubewright.helm.view import apis_defined_by
from kubewright.kube.errors import ApiError
from kubewright.providers.helm.chart import lineage
from kubewright.providers.helm.chart.markers import Adoption, ChartData, Marker, memory_entry, read_memory
from kubewright.providers.helm.hook import secret_fields_of_hooks
from kubewright.providers.helm.templates import template_view


class ChartRevision(Struct, frozen=True):
    objects: list[Rendered]
    marker: Marker
    runs_pre_hooks: bool


async def next_revision(
    job: TemplateJob, renderer: PostRenderer | None, cluster: Cluster, plan: PlanView
) -> ChartRevision:
    record = plan.records.get(records.hooks_key(job.name, job.namespace, cluster.name, "post"))
    progress, helms, inherited = ChartData.of(record), None, None
    if not progress.installed:
        with suppress(ApiError):  # One who may not list Secrets has no release to adopt.
            helms = await records.latest(cluster.client, job.namespace, job.name)
    view, remembered = template_view(plan, cluster), read_memory(cluster, job.name, job.namespace)
    is_unrecorded = record is None and helms is None
    if is_unrecorded and remembered and await lineage.is_deployed(cluster, remembered.objects, job.namespace):
        progress = inherited = ChartData(installed=True, revision=remembered.digest)

    with Revisions(job, view, cluster.vault.digest) as revisions:
        outcome = await revisions.next(remembered, installed=progress.installed, helms=helms, number=progress.number)
        if is_unrecorded and not inherited:
            # Only a render tells whether the objects are those of an earlier install under another name or stack.
            earlier, inherited = await lineage.find_earlier_install(plan, cluster, outcome.objects, job.namespace)
            if inherited:
                progress, outcome = inherited, await revisions.next(earlier, installed=inherited.installed)
    memory, objects, digest = outcome.memory, outcome.objects, outcome.memory.digest
    if memory is not remembered:
        cluster.vault.put(memory_entry(job.name, job.namespace), memory.encode())

    plan.secrets.learn([*view.found, *(rendered.manifest for rendered in objects)])
    plan.secrets.add(memory.secret_texts())
    hooks = [rendered.manifest for rendered in objects if rendered.role == "hook"]
    hook_secrets = secret_fields_of_hooks(objects)
    cluster.promised |= {(api.api_version, api.kind): api for api in apis_defined_by(hooks)}
    if renderer:
        objects = await post_render(objects, renderer, plan.directory)
        digest = _post_rendered_digest(cluster, objects)
    plan.secrets.add(secret_field_values(objects))
    adoption = _adoption(helms, objects, job.namespace) if helms else None
    is_pending = not adoption.same if adoption else progress.revision != digest
    news = memory.news if is_pending or _has_news(memory, remembered) else []
    marker = Marker(job.name, job.namespace, digest, hooks, adoption, inherited, memory.notes, news, memory.revision)
    marker = msgspec.structs.replace(marker, hook_secrets=hook_secrets)
    event = "pre-upgrade" if (adoption or progress).installed else "pre-install"
    return ChartRevision(objects, marker, is_pending and plan.settings.hooks and bool(hooks_for(event, hooks)))


def _has_news(memory: Memory, remembered: Memory | None) -> bool:
    return remembered is None or memory.rendered != remembered.rendered


def _post_rendered_digest(cluster: Cluster, objects: list[Rendered]) -> str:
    """Without the secret shapes, which are no change to the objects."""
    return cluster.vault.digest(msgspec.json.encode([(found.manifest, found.source, found.role) for found in objects]))


def _adoption(helms: records.Revision, objects: list[Rendered], namespace: str) -> Adoption:
    theirs, ours = (
        {rendered.key(namespace): rendered.manifest for rendered in side if rendered.role == "resource"}
        for side in (helms.objects(), objects)
    )
    deployed = helms.status == "deployed"
    return Adoption(
        deployed or helms.number > 1,
        deployed and theirs == ours,
        [f"{key.kind} {key.name}" for key in theirs if key not in ours],
    )
