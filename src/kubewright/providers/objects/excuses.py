"""What can still be checked of an object that the server cannot judge yet."""

from typing import TYPE_CHECKING

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError, did_you_mean, raise_all
from kubewright.graph.kinds import namespace_key
from kubewright.kube.errors import ApiError
from kubewright.providers.objects import refusals
from kubewright.providers.objects.schemas import unknown_fields
from kubewright.providers.objects.surroundings import crd_key

if TYPE_CHECKING:
    from kubewright.providers.objects.checking import Check

_STAND_IN = "kube-public"
"""A namespace that every cluster has, where the form of an object whose own is yet to come can be tried."""


async def excuse(check: "Check", error: ApiError) -> str:
    """Why a refused dry-run says nothing of the object. Raises the refusal if it does."""
    if refusals.may_not_write(error) and not check.context.settings.writing:
        return "you may not write it"
    if reason := refusals.cannot_be_checked(error):
        return reason
    if (limit := refusals.limit_behind(error)) and check.around.changes_limit(limit, check.key):
        check.follows_limit = True
        return f"its {limit[1]} changes in this run"
    if crd_key(check.api, check.key.cluster) in check.around.unsettled and error.status != 403:
        return await check_against_crd(check)
    made_anew = check.key.namespace == check.cluster.state_namespace and not check.context.journal.records
    if made_anew and refusals.scope_is_going(error):
        return await check_elsewhere(check)
    if error.status == 404 and error.details.get("kind") == "namespaces":
        check.context.missing_namespaces.setdefault(
            namespace_key(check.key.namespace, check.key.cluster), check.resource
        )
        return await check_elsewhere(check)
    if refusals.misses_something(error):
        for key in check.around.absent:
            if key != check.key and key.kind.lower() in error.message.lower() and key.name in error.message:
                return f"its {key.kind} comes in this run"
    raise error


async def check_against_crd(check: "Check") -> str:
    errors = [
        KubewrightError(
            f"unknown field {fieldpath.spell(path)}",
            remedy=did_you_mean(str(path[-1]), known) or "Check its spelling and indentation.",
            source=check.resource.source_of(path),
        )
        for path, known in unknown_fields(check.form, await check.around.schema(check.key, check.api) or {})
    ]
    raise_all(errors)
    check.follows_crd = True
    return "its CRD comes in this run"


async def check_elsewhere(check: "Check") -> str:
    moved = check.form | {"metadata": check.form["metadata"] | {"namespace": _STAND_IN}}
    try:
        await check.client.apply(check.api, moved, manager=check.manager, dry_run=True)
    except ApiError as error:
        if crd_key(check.api, check.key.cluster) in check.around.unsettled:
            return await check_against_crd(check)
        if refusals.is_about_form(error) and not refusals.immutable_fields(check.key.group_kind, error):
            raise
    return "its Namespace comes in this run"
