"""Chart: a chart's objects as ordinary children, between two markers that run its hooks."""

from collections import defaultdict

from msgspec.structs import replace

from kubewright.contracts.component import Child, Contents, Request
from kubewright.graph.errors import Source
from kubewright.graph.identity import key_of
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import pod_template
from kubewright.graph.nodes import Options
from kubewright.graph.values import dig
from kubewright.helm.charts import locate
from kubewright.helm.hooks import is_kept
from kubewright.helm.inputs import ChartInputs, secret_parts
from kubewright.helm.objects import Rendered, is_configuration
from kubewright.helm.renderer import preview
from kubewright.helm.template import TemplateJob, post_render
from kubewright.providers.helm.chart.revision import ChartRevision, next_revision

SCOPES, PRE_HOOKS, RESOURCES, POST_HOOKS = range(4)


async def expand(request: Request) -> Contents:
    inputs, plan = typed(request.inputs, ChartInputs), request.view
    inputs.guard_secrets(request.secrets)
    name, namespace = inputs.release_name(request.name), inputs.namespace or request.namespace or "default"
    chart = await locate(inputs, request.directory, plan.warn if plan else lambda _: None)
    values = inputs.merged_values(request.directory)
    job = TemplateJob(
        chart, name, namespace, values, inputs.set, inputs.skip_crds, secret_parts(values, request.secret)
    )
    if request.cluster and plan:
        return _contents(await next_revision(job, inputs.post_renderer, request.cluster, plan), inputs)
    objects = await post_render((await preview(job)).objects, inputs.post_renderer, request.directory)
    return Contents([_child(found, inputs) for found in objects if found.role != "hook" or inputs.include_hooks])


def _contents(revision: ChartRevision, inputs: ChartInputs) -> Contents:
    objects = [rendered for rendered in revision.objects if rendered.role != "hook"]
    pre, post = revision.marker.bodies()
    if not (objects or pre["hooks"] or post["hooks"]):
        return Contents([])  # The markers alone must not make an empty program look like one with objects.
    pre_hooks = [(pre["kind"], pre["metadata"]["name"])] if revision.runs_pre_hooks else []
    configuration = [_kind_and_name(rendered) for rendered in objects if is_configuration(rendered.manifest)]
    news = defaultdict(list)
    for new in revision.marker.news:
        news[new.kind, new.name].append(new)
    children = []
    for rendered in objects:
        # Pods that got a new checksum ahead of their configuration would not restart once that follows.
        has_checksums = dig(pod_template(key_of(rendered.manifest), rendered.manifest), "metadata", "annotations")
        own_news = news[_kind_and_name(rendered)]
        child = replace(
            _child(rendered, inputs),
            notes=tuple(new.note for new in own_news),
            losses=tuple(new.loss for new in own_news if new.loss),
            goes_with=(*pre_hooks, *(configuration if has_checksums else ())),
        )
        children.append(child)
    stages = ((pre, PRE_HOOKS), (post, POST_HOOKS))
    return Contents([*children, *(Child(body, type="hooks", stage=stage, embedded="hooks") for body, stage in stages)])


def _child(rendered: Rendered, inputs: ChartInputs) -> Child:
    return Child(
        rendered.manifest,
        Source(rendered.source),
        namespace=inputs.namespace or None,
        options=Options(retain_on_delete=is_kept(rendered.manifest) or None, skip_await=inputs.skip_await),
        stage=SCOPES if rendered.role == "crd" or rendered.manifest["kind"] == "Namespace" else RESOURCES,
        secret=tuple(rendered.secret),
    )


def _kind_and_name(rendered: Rendered) -> tuple[str, str]:
    return rendered.manifest["kind"], rendered.manifest["metadata"]["name"]
