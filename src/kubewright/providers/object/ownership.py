"""Who owns a live object."""

from kubewright.graph.values import Manifest, dig
from kubewright.ssa import managers
from kubewright.ssa.fields import leaves
from kubewright.state.document import Record
from kubewright.state.store import StackId

_TOOLS = {"kubectl": "kubectl", "pulumi-": "Pulumi", "HashiCorp": "Terraform"}


def is_ours(live: Manifest, record: Record | None, stack: StackId) -> bool:
    """A label alone proves nothing, since controllers copy labels."""
    if managers.stack_label(live) not in (None, stack.applyset_id):
        return False
    if record and record.uid == live["metadata"]["uid"]:
        return True
    # An object that an apply cannot express is created first, and gets the stack's apply entry a moment later.
    was_created = any(entry.get("manager") == stack.manager and _sets_label(entry) for entry in managers.entries(live))
    return was_created or managers.owned_by(live, stack.manager) is not None


def is_our_hook(live: Manifest, stack: StackId) -> bool:
    """Whether a hook of one of the stack's charts made the object, and no other stack has adopted it since."""
    is_unclaimed = managers.stack_label(live) in (None, stack.applyset_id)
    return is_unclaimed and stack.manager_for("hooks") in managers.appliers(live)


def helm_release_of(live: Manifest) -> tuple[str, str] | None:
    """The namespace and name of the Helm release that claims the object."""
    annotations = dig(live, "metadata", "annotations") or {}
    namespace, name = (annotations.get(f"meta.helm.sh/release-{part}") for part in ("namespace", "name"))
    return (namespace, name) if namespace and name else None


def owner_of(live: Manifest) -> str:
    """The owner, in words."""
    for entry in managers.entries(live):
        if (stack := StackId.of_manager(entry.get("manager", ""))) and _sets_label(entry):
            return f"the stack {stack} (state in namespace {stack.namespace})"
    if release := helm_release_of(live):
        return f"the Helm release {release[1]}"
    names, former = [entry.get("manager", "") for entry in managers.entries(live)], former_managers(live, "")
    name = next((name for name in names if name in former), names[0] if names else "someone else")
    return next((tool for prefix, tool in _TOOLS.items() if name.startswith(prefix)), name)


def former_managers(live: Manifest, manager: str) -> frozenset[str]:
    """The managers that an adoption takes the place of: deploy tools, and another stack but not its patches.

    Failing those, it is the one that owns the most, such as `kubectl expose` or an apply under a name of its own.
    """
    entries = [
        entry
        for entry in managers.entries(live)
        if not (entry.get("subresource") or managers.is_kubernetes(entry))
        and entry.get("manager", manager) != manager
        and not _is_patch(entry)
    ]
    pulumi = dig(live, "metadata", "annotations", "pulumi.com/patchFieldManager")
    names = {
        entry["manager"]
        for entry in entries
        if managers.is_deploy_tool(entry) or entry["manager"] == pulumi or StackId.of_manager(entry["manager"])
    }
    if entries and not names:
        largest = max(entries, key=lambda entry: len(list(leaves(entry.get("fieldsV1")))))
        if largest["operation"] == "Apply" or managers.is_person(largest["manager"]):
            names.add(largest["manager"])
    return frozenset(names)


def _is_patch(entry: Manifest) -> bool:
    stack = StackId.of_manager(entry["manager"])
    return stack is not None and stack.manager != entry["manager"] and not _sets_label(entry)


def _sets_label(entry: Manifest) -> bool:
    """Only the stack that owns an object sets its label."""
    return f"f:{managers.PART_OF}" in (dig(entry, "fieldsV1", "f:metadata", "f:labels") or ())
