"""Having the server check an object that is no resource of the stack, such as a hook, as if it were new."""

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Options
from kubewright.graph.plan import Change
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Resource
from kubewright.providers.context import Context
from kubewright.providers.objects import refusals
from kubewright.state.document import Record


async def try_creating(context: Context, change: Change, form: Manifest) -> None:
    """Raises where the form is at fault. What it needs may yet come, so any other refusal leaves it unchecked."""
    cluster = context.clusters[change.key.cluster]
    if (api := cluster.discovery.find(form["apiVersion"], form["kind"])) is None:
        change.unchecked = "its CRD may come in this run"
        return
    try:
        await cluster.client.create(api, form, manager=context.stack.manager, dry_run=True)
    except ApiError as error:
        if error.reason == "AlreadyExists" or "already allocated" in error.message:
            return
        if refusals.is_about_form(error) or (refusals.may_not_write(error) and context.settings.writing):
            resource = Resource(form, Record(change.key, change.api_version), Options(), 0)
            raise KubewrightError(
                "; ".join(one.message for one in refusals.explain(resource, error)), subject=change.key
            ) from None
        denied = "you may not write it" if refusals.may_not_write(error) else None
        change.unchecked = denied or refusals.cannot_be_checked(error) or "what it needs may come in this run"
