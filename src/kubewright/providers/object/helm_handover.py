"""Taking adopted objects out of Helm's record, so that a stray `helm uninstall` cannot delete them."""

from typing import Any

from kubewright.contracts.steps import Step
from kubewright.contracts.view import ApplyIO
from kubewright.providers.object.ownership import helm_release_of


def _release_left_by(step: Step[Any]) -> tuple[str, str] | None:
    is_adoption = step.record.type == "object" and step.own.other_owner
    return helm_release_of(step.live) if is_adoption and step.live else None


async def leave_release(step: Step[Any], io: ApplyIO) -> None:
    """The record is rewritten once for all of its objects, before the first of them loses Helm's annotations."""
    if (release := _release_left_by(step)) is None:
        return
    from kubewright.helm import records

    (namespace, name), cluster = release, io.cluster(step.key)
    if records.hooks_key(name, namespace, cluster.name, "post") in io.desired:
        return  # A Chart retires the whole record itself, once its hooks have run.

    async def let_go() -> None:
        leaving = {
            key for key, other in io.steps.items() if key.cluster == cluster.name and _release_left_by(other) == release
        }
        async with io.lock(records.release_key(name, namespace, cluster.name)):
            await records.let_go(cluster.client, namespace, name, leaving)

    # A later round of the run may plan more of the release's objects.
    await io.once(("leave", cluster.name, release, len(io.steps)), let_go)
