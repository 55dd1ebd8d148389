"""Whose an object is, and how it changes hands."""

from collections.abc import Callable, Collection

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.cluster import PART_OF, Cluster
from kubewright.providers.objects import fields
from kubewright.providers.objects.lending import leaves
from kubewright.state.document import Record
from kubewright.state.store import Stack

_ATTEMPTS = 5
_TOOLS = {"kubectl": "kubectl", "pulumi-": "Pulumi", "HashiCorp": "Terraform"}


def label_of(live: Manifest) -> str | None:
    label: str | None = dig(live, "metadata", "labels", PART_OF)
    return label


def is_ours(live: Manifest, record: Record | None, stack: Stack) -> bool:
    """A label alone proves nothing, since controllers copy labels."""
    if label_of(live) not in (None, stack.applyset_id):
        return False
    return bool(record and record.uid == live["metadata"]["uid"]) or fields.owned_by(live, stack.manager) is not None


def owner_of(live: Manifest) -> str:
    """In words."""
    managers = [entry.get("manager", "") for entry in fields.entries(live)]
    for entry in fields.entries(live):
        if (stack := Stack.of_manager(entry.get("manager", ""))) and _sets_label(entry):
            return f"the stack {stack} (state in namespace {stack.namespace})"
    if release := dig(live, "metadata", "annotations", "meta.helm.sh/release-name"):
        return f"the Helm release {release}"
    former = former_owners(live, "")
    name = next((one for one in managers if one in former), managers[0] if managers else "someone else")
    return next((tool for prefix, tool in _TOOLS.items() if name.startswith(prefix)), name)


def not_ours(live: Manifest) -> KubewrightError:
    return KubewrightError(
        f"it exists already and belongs to {owner_of(live)}",
        remedy="Pass --adopt to take it over, or give it another name.",
    )


def former_owners(live: Manifest, manager: str) -> set[str]:
    """The managers whose place adoption takes: deploy tools, and another stack but not its patches.

    Failing those it is the one that holds the most, such as `kubectl expose` or an apply under a name of its own.
    """
    entries = [one for one in fields.entries(live) if not (one.get("subresource") or fields.is_kubernetes(one))]
    entries = [one for one in entries if one.get("manager", manager) != manager and not _is_patch(one)]
    pulumi = dig(live, "metadata", "annotations", "pulumi.com/patchFieldManager")
    names = {one["manager"] for one in entries if fields.is_deploy_tool(one) or one["manager"] == pulumi}
    names |= {one["manager"] for one in entries if Stack.of_manager(one["manager"])}
    if entries and not names:
        largest = max(entries, key=lambda one: len(list(leaves(one.get("fieldsV1")))))
        if largest["operation"] == "Apply" or fields.is_person(largest["manager"]):
            names.add(largest["manager"])
    return names


def _is_patch(entry: Manifest) -> bool:
    stack = Stack.of_manager(entry["manager"])
    return stack is not None and stack.manager != entry["manager"] and not _sets_label(entry)


def _sets_label(entry: Manifest) -> bool:
    """Only the stack that owns an object does."""
    return f"f:{PART_OF}" in (dig(entry, "fieldsV1", "f:metadata", "f:labels") or ())


async def set_managed_fields(client: Client, api: Api, live: Manifest, managed: list[Json], manager: str) -> Manifest:
    """The server answers 409 if the object has changed since `live`."""
    metadata = live["metadata"]
    patch = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]},
        # The server ignores an empty list; one empty entry clears it.
        {"op": "add", "path": "/metadata/managedFields", "value": managed or [{}]},
    ]
    return await client.patch(api, metadata.get("namespace", ""), metadata["name"], patch, manager=manager)


async def rewrite(
    client: Client, api: Api, live: Manifest, manager: str, managed: Callable[[Manifest], list[Manifest]]
) -> Manifest:
    """Set the managedFields that `managed` works out from the object, anew if that changes meanwhile."""
    metadata, attempts = live["metadata"], iter(range(_ATTEMPTS - 1))
    while True:
        try:
            return await set_managed_fields(client, api, live, managed(live), manager)
        except ApiError as error:
            again = error.status == 409 and next(attempts, None) is not None
            current = await client.get(api, metadata.get("namespace", ""), metadata["name"]) if again else None
            if not current or current["metadata"]["uid"] != metadata["uid"]:
                raise
            live = current


async def move_to_version(client: Client, api: Api, live: Manifest, manager: str, kept: Collection[str]) -> None:
    """Put the entries of versions that are not `kept` into that of `api`. This also stores the object anew."""

    def moved(live: Manifest) -> list[Manifest]:
        entries = live["metadata"].get("managedFields", ())
        return fields.merged(
            one if one["apiVersion"] in kept else one | {"apiVersion": api.api_version} for one in entries
        )

    try:
        await rewrite(client, api, live, manager, moved)
    except ApiError as error:
        if not error.says_missing(live["metadata"]["name"]):
            raise


async def leave_removed_versions(cluster: Cluster, api: Api, key: Key, manager: str) -> None:
    if live := await cluster.client.get(api, key.namespace, key.name):
        served = [one.api_version for one in cluster.discovery.versions(api.group, api.kind)]
        await move_to_version(cluster.client, api, live, manager, served)
