"""Listing stacks, as far as the user may look."""

from collections.abc import Callable, Collection
from pathlib import Path

from kubewright.cluster.reads import list_if_allowed
from kubewright.engine.session import no_place_for_state, state_path
from kubewright.graph.words import first_few
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.state import listing
from kubewright.state.listing import Found
from kubewright.tools.tasks import gather_all


async def outside_clusters(state: str, directory: Path) -> list[Found]:
    """The stacks in the file, folder or bucket that a project's `state` names."""
    if state.startswith("file:"):
        return await listing.in_files(state_path(state, directory))
    if state.startswith(("s3://", "gs://")):
        return await listing.in_bucket(state)
    raise no_place_for_state(state)


async def in_all_namespaces(client: Client, likely: Collection[str], warn: Callable[[str], None]) -> list[Found]:
    """A user who may not list Secrets everywhere gets the namespaces where they may.

    One who may not list namespaces either gets those of the `likely` ones.
    """
    try:
        return await listing.in_cluster(client, "")
    except ApiError as error:
        if error.status != 403:
            raise
        refusal = error
    existing = await list_if_allowed(client, NAMESPACES, [""], metadata_only=True) or ()
    namespaces = sorted({*likely, *(namespace["metadata"]["name"] for namespace in existing)})
    parts = await gather_all(_if_allowed(client, namespace) for namespace in namespaces)
    allowed = {namespace: part for namespace, part in zip(namespaces, parts, strict=True) if part is not None}
    if not allowed:
        refusal.remedy = "Name a namespace whose Secrets you may list, with -n."
        raise refusal
    warn(f"you may not list the Secrets of all namespaces, so this list covers only {first_few(allowed)}")
    return [found for part in allowed.values() for found in part]


async def _if_allowed(client: Client, namespace: str) -> list[Found] | None:
    try:
        return await listing.in_cluster(client, namespace)
    except ApiError as error:
        if error.status == 403:
            return None
        raise
