"""Field managers: who owns which field of a live object, and what sort of client each manager is."""

from collections.abc import Iterable

from kubewright.graph.fieldpath import FieldPath, find
from kubewright.graph.kinds import LAST_APPLIED
from kubewright.graph.values import Manifest, Path, dig
from kubewright.ssa.fields import Fields, covers, depth_held, project, union

PART_OF = "applyset.kubernetes.io/part-of"
"""The label that names an object's stack."""

NOT_EDITS = (LAST_APPLIED, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/metadata.name")
"""Labels and annotations that kubectl holds, and that nobody typed."""

_PEOPLE = ("kubectl", "k9s", "node-fetch", "Mozilla", "dashboard", "headlamp")
_DEPLOY_TOOLS = ("helm", "pulumi-", "Terraform", "terraform-provider-", "HashiCorp")
_KUBERNETES = (
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "k3s"),
    *("cloud-controller-manager", "clusterrole-aggregation-controller"),
)
_KUBECTL_APPLY = (
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "before-first-apply",
)


def stack_label(live: Manifest) -> str | None:
    label: str | None = dig(live, "metadata", "labels", PART_OF)
    return label


def entries(live: Manifest) -> list[Manifest]:
    """The managedFields entries, without those about the status."""
    return [entry for entry in live["metadata"].get("managedFields", ()) if entry.get("subresource") != "status"]


def appliers(live: Manifest) -> set[str]:
    """The managers that use server-side apply."""
    return {entry["manager"] for entry in entries(live) if entry["operation"] == "Apply"}


def owned_by(live: Manifest, manager: str) -> Fields | None:
    """The fields that the manager has applied, or None if it has never applied the object."""
    for entry in live["metadata"].get("managedFields", ()):
        if entry.get("manager") == manager and entry["operation"] == "Apply":
            fields: Fields = entry.get("fieldsV1", {})
            return fields
    return None


def owned_values(live: Manifest, manager: str) -> Manifest:
    owned: Manifest = project(live, owned_by(live, manager) or {"f:kind": {}})
    return owned


def managers_of(live: Manifest, path: FieldPath) -> list[str]:
    places = [place for place, _ in find(live, path)]
    return [
        entry.get("manager", "")
        for entry in entries(live)
        if any(covers(entry.get("fieldsV1", {}), live, place) for place in places)
    ]


def holders_of(live: Manifest, place: Path) -> tuple[list[str], int]:
    """Who holds the value at a place, and how many steps lead to what they hold: fewer if it is in an atomic value.

    A manager that applied only the empty map around it does not count beside one that set the value.
    """
    depths = [
        (entry.get("manager", ""), depth_held(tree, live, place))
        for entry in entries(live)
        if covers(tree := entry.get("fieldsV1", {}), live, place)
    ]
    deepest = max((depth for _, depth in depths), default=len(place))
    return [manager for manager, depth in depths if depth == deepest], deepest


def is_person(manager: str) -> bool:
    return manager.startswith(_PEOPLE)


def is_manual(entry: Manifest) -> bool:
    """Whether a person wrote this entry by an update. A person who uses server-side apply counts as an applier."""
    is_update = entry["operation"] == "Update" and entry.get("subresource") != "status"
    return is_update and is_person(entry.get("manager", ""))


def is_kubernetes(entry: Manifest) -> bool:
    """Whether the control plane or a node wrote this entry."""
    return entry.get("manager") in _KUBERNETES


def is_deploy_tool(entry: Manifest) -> bool:
    """Whether adoption takes over this entry's fields."""
    manager = entry.get("manager", "")
    return not entry.get("subresource") and (manager in _KUBECTL_APPLY or manager.startswith(_DEPLOY_TOOLS))


def merge_entries(managed_fields: Iterable[Manifest]) -> list[Manifest]:
    """Return one entry for each manager, as the server tells managers apart, and none that is empty."""
    merged: dict[tuple[str | None, ...], Manifest] = {}
    for entry in managed_fields:
        version = entry.get("apiVersion") if entry.get("operation") == "Update" else None
        first = merged.setdefault((*map(entry.get, ("manager", "operation", "subresource")), version), dict(entry))
        first["fieldsV1"] = union((first.get("fieldsV1", {}), entry.get("fieldsV1", {})))
    return [entry for entry in merged.values() if entry["fieldsV1"]]
