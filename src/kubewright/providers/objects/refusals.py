"""What the server means when it refuses a dry-run. Pure."""

import re
from collections.abc import Iterator
from contextlib import suppress

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.kinds import LIMIT_RANGE, NAMESPACE, QUOTA, RBAC, STORAGE_CLASS
from kubewright.graph.values import Json, Path
from kubewright.kube.errors import ApiError, Cause
from kubewright.providers.base import Resource

# Only these make an object be replaced: any other refusal may be a typo, which must not delete anything.
_IMMUTABLE = {
    ("", "ConfigMap"): "data binaryData immutable",
    ("", "PersistentVolume"): "spec",
    ("", "PersistentVolumeClaim"): "spec",
    ("", "Pod"): "spec",
    ("", "Secret"): "data immutable type",
    ("", "Service"): "spec.clusterIP spec.ipFamilies spec.loadBalancerClass",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "spec.scope spec.names.kind",
    ("apps", "DaemonSet"): "spec.selector",
    ("apps", "Deployment"): "spec.selector",
    ("apps", "ReplicaSet"): "spec.selector",
    ("apps", "StatefulSet"): "spec",
    ("batch", "Job"): "spec",
    ("networking.k8s.io", "IngressClass"): "spec.controller",
    ("node.k8s.io", "RuntimeClass"): "handler",
    (RBAC, "ClusterRoleBinding"): "roleRef",
    (RBAC, "RoleBinding"): "roleRef",
    ("scheduling.k8s.io", "PriorityClass"): "value Value preemptionPolicy",
    ("storage.k8s.io", "CSIDriver"): "spec",
    ("storage.k8s.io", "StorageClass"): "provisioner parameters reclaimPolicy volumeBindingMode",
}
_SAYS_IMMUTABLE = (
    "immutable|may not change|may not be changed|cannot change|updates to .* are forbidden|pod updates may not"
)
_LIMITS = {
    QUOTA: "(exceeded|failed|status unknown for) quota",
    LIMIT_RANGE: "(usage|request ratio) per ",
    NAMESPACE: "violates PodSecurity",
    STORAGE_CLASS: "must support resize",
}
_UNKNOWN_FIELD = r"(\.\S+): field not declared in schema"


def immutable_fields(group_kind: tuple[str, str], error: ApiError) -> list[str]:
    known = tuple(_IMMUTABLE.get(group_kind, "").split())
    causes = error.causes if error.status == 422 else []
    return [one.field for one in causes if one.field.startswith(known) and re.search(_SAYS_IMMUTABLE, one.message)]


def conflicts(error: ApiError) -> list[tuple[str, str]]:
    """Each field that another manager holds, and that manager."""
    return [
        (cause.field.removeprefix("."), cause.message.split('"')[1])
        for cause in error.causes
        if cause.reason == "FieldManagerConflict"
    ]


def may_not_write(error: ApiError) -> bool:
    return error.status == 403 and bool(re.search(r"cannot (patch|create|update|delete) resource", error.message))


def names_removed_version(error: ApiError) -> bool:
    """Every apply fails so while a managedFields entry is in a version that the CRD has dropped."""
    return "request to convert CR to an invalid group/version" in error.message


def scope_is_going(error: ApiError) -> bool:
    """Its Namespace or CRD is being deleted, or was a moment ago."""
    return "because it is being terminated" in error.message or "definition is terminating" in error.message


def misses_something(error: ApiError) -> bool:
    """A webhook chooses its own status."""
    refused = error.status in (403, 404) or "denied the request" in error.message
    return refused and bool(re.search("not found|was found|does not exist", error.message))


def limit_behind(error: ApiError) -> tuple[str, str] | None:
    """The kind of the object whose limit was hit."""
    hit = (kind for kind, words in _LIMITS.items() if error.status == 403 and re.search(words, error.message))
    return next(hit, None)


def cannot_be_checked(error: ApiError) -> str | None:
    if names_removed_version(error):
        return "its field ownership must first move out of a removed API version"
    if "does not support dry run" in error.message:
        return "an admission webhook refuses dry-runs"
    if "failed calling webhook" in error.message:
        return "an admission webhook does not answer"
    return None


def is_about_form(error: ApiError) -> bool:
    """Whether the object itself is at fault, rather than a policy or a quota of the place where it was tried."""
    by_policy = "admission webhook" in error.message or "AdmissionPolicy" in error.message
    return not by_policy and (error.status in (400, 413, 422) or "typed patch object" in error.message)


def explain(resource: Resource, error: ApiError) -> list[KubewrightError]:
    """The refusal in few words, each fault with the line that has it."""
    faults: list[tuple[str, str, str | None]] = []
    if "typed patch object" in error.message:
        detail = error.message.partition("): ")[2].removeprefix("errors:")
        for line in filter(None, map(str.strip, re.split(r"\n(?=  \.)", detail))):
            field, _, what = line.partition(": ")
            if re.fullmatch(_UNKNOWN_FIELD, line):
                faults.append((field, f"unknown field {field[1:]}", "Check its spelling and indentation."))
            else:
                # The server prints the value in Go's own syntax, which helps no one and may be a secret.
                faults.append((field, f"{field.lstrip('.')}: {re.sub('(?s), got [&{].*', '', what)}", _quoting(what)))
    elif error.status == 422 and "admission webhook" not in error.message:
        faults = [(one.field, f"{one.field}: {_brief(one.message)}", _remedy(one)) for one in error.causes if one.field]
    return [
        KubewrightError(
            message, remedy=remedy, subject=resource.key, source=resource.source_of(_place(resource, field))
        )
        for field, message, remedy in faults or [("", error.message, error.remedy)]
    ]


def _brief(message: str) -> str:
    """Without the dump of a whole struct."""
    return re.sub(r"^Invalid value: (?:[\w.]*\{|\[).{120,}[}\]]: ", "", message, flags=re.DOTALL)


def _quoting(fault: str) -> str | None:
    return "Quote the value." if fault.startswith("expected string") else None


def _remedy(cause: Cause) -> str | None:
    if "already allocated" in cause.message:
        return "Another Service has it. If that one is leaving the stack, delete it first: `up --target Service/NAME`."
    if cause.field.startswith("status.storedVersions"):
        return "Objects may still be stored in that version. Keep it in the CRD, with `served: false` if you wish."
    return None


def _place(resource: Resource, field: str) -> Path:
    """As far as the server's path to a field can be followed in the declared object."""
    path: FieldPath = ()
    with suppress(KubewrightError):
        path = fieldpath.parse(re.sub(r'=("([^"]*)")', r"=\2", field))
    return tuple(_follow(resource.body, path))


def _follow(value: Json, path: FieldPath) -> Iterator[str | int]:
    for step in path:
        # The server names an item by its whole key, with defaults that the user left out.
        steps = [step, Item(step.fields[:1])] if isinstance(step, Item) else [step]
        found = next((match for one in steps for match in fieldpath.find(value, (one,))), None)
        if found is None:
            return
        (place,), value = found
        yield place
