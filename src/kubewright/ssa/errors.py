"""What the API server's errors mean. Planning and applying read the server's texts only through this file."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.identity import Key
from kubewright.graph.kinds import LIMIT_RANGE, NAMESPACE, QUOTA, RBAC, STORAGE_CLASS
from kubewright.graph.values import Json, Manifest, Path
from kubewright.kube.errors import ApiError, Cause

# Only these fields lead to a replacement. Any other refusal may be a typo, which must not delete anything.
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
_UNKEYED_LIST = "duplicate entries for key|associative list"
_UNKNOWN_FIELD = r"(\.\S+): field not declared in schema"


class Obstacle(Enum):
    """Why a dry-run says nothing about an object. Each value is the sentence that a plan shows."""

    NO_WRITE_RIGHTS = "you may not write it"
    NO_DELETE_RIGHTS = "you may not delete it"
    NEW_NAMESPACE = "its Namespace comes in this run"
    NEW_CRD = "its CRD comes in this run"
    UNKNOWN_KIND = "its CRD may come in this run"
    NEW_DEPENDENCY = "its {kind} comes in this run"
    UNKNOWN_DEPENDENCY = "what it needs may come in this run"
    CHANGING_LIMIT = "its {kind} changes in this run"
    PORT_IN_USE = "another Service gives up its node port in this run"
    NEW_TARGET = "its target comes in this run"
    TERMINATING = "an object of this name is still being deleted"
    REMOVED_VERSION = "its managedFields must first be migrated from a removed API version"
    WEBHOOK_SIDE_EFFECTS = "an admission webhook refuses dry-runs"
    WEBHOOK_DOWN = "an admission webhook does not answer"
    NO_DRY_RUN = "{kind} has no dry-run"


class Unchecked(NamedTuple):
    obstacle: Obstacle
    kind: str = ""

    def __str__(self) -> str:
        return self.obstacle.value.format(kind=self.kind)


class Conflict(NamedTuple):
    field: str
    manager: str

    def error(self) -> KubewrightError:
        remedy = "Leave the field out, or pass --force-conflicts to take it."
        return KubewrightError(f"the field {self.field} belongs to {self.manager}", remedy=remedy)


def inconclusive(error: ApiError, *, writing: bool) -> Unchecked | None:
    """Return why this dry-run error is inconclusive, whatever the object. A run that will write needs the rights."""
    if lacks_rights(error) and not writing:
        return Unchecked(Obstacle.NO_DELETE_RIGHTS if "cannot delete" in error.message else Obstacle.NO_WRITE_RIGHTS)
    if names_removed_version(error):
        return Unchecked(Obstacle.REMOVED_VERSION)
    if "does not support dry run" in error.message:
        return Unchecked(Obstacle.WEBHOOK_SIDE_EFFECTS)
    if "failed calling webhook" in error.message:
        return Unchecked(Obstacle.WEBHOOK_DOWN)
    return None


def immutable_fields(group_kind: tuple[str, str], error: ApiError) -> list[str]:
    known = tuple(_IMMUTABLE.get(group_kind, "").split())
    causes = error.causes if error.status == 422 else []
    return [
        cause.field for cause in causes if cause.field.startswith(known) and re.search(_SAYS_IMMUTABLE, cause.message)
    ]


def conflicts(error: ApiError) -> list[Conflict]:
    return [
        Conflict(cause.field.removeprefix("."), cause.message.split('"')[1])
        for cause in error.causes
        if cause.reason == "FieldManagerConflict"
    ]


def conflict_error(found: list[Conflict]) -> ApiError:
    """What the server answers to an apply that has these conflicts."""
    causes = [
        {"reason": "FieldManagerConflict", "field": field, "message": f'conflict with "{manager}"'}
        for field, manager in found
    ]
    return ApiError(409, "Conflict", found[0].error().message, {"causes": causes})


def cannot_key_list(error: ApiError) -> bool:
    """Whether an apply's only fault is a list that it cannot key, which a create or an update may yet accept."""
    return "typed patch object" in error.message and not any(_type_faults(error.message))


def is_owned_in_other_version(error: ApiError) -> bool:
    """Fields are compared in each manager's API version, which fails where that lacks a field of the newer one."""
    return "not declared in schema" in error.message and "typed patch object" not in error.message


def may_blame_unknown_field(error: ApiError) -> bool:
    return "not declared in schema" in error.message or "unknown field" in error.message


def lacks_rights(error: ApiError) -> bool:
    return error.status == 403 and bool(re.search(r"cannot (patch|create|update|delete) resource", error.message))


def names_removed_version(error: ApiError) -> bool:
    """Every apply fails in this way while a managedFields entry is in a version that the CRD has dropped."""
    return "request to convert CR to an invalid group/version" in error.message


def scope_is_terminating(error: ApiError) -> bool:
    """Whether the object's Namespace or CRD is being deleted, or was a moment ago."""
    return "because it is being terminated" in error.message or "definition is terminating" in error.message


def namespace_is_missing(error: ApiError) -> bool:
    return error.status == 404 and error.details.get("kind") == "namespaces"


def schema_is_outdated(error: ApiError) -> bool:
    """How a server answers that has not loaded a new or changed CRD yet."""
    return error.status == 404 or "not declared in schema" in error.message


def quota_is_uncounted(error: ApiError) -> bool:
    """A new quota refuses everything until its controller has counted the usage."""
    return "status unknown for quota" in error.message


def misses_dependency(error: ApiError, key: Key | None = None) -> bool:
    """Whether the server or a webhook missed another object: the one with this key, if one is given."""
    is_refusal = error.status in (403, 404) or "denied the request" in error.message  # A webhook picks its own status.
    if not (is_refusal and re.search("not found|was found|does not exist", error.message)):
        return False
    return key is None or (key.kind.lower() in error.message.lower() and key.name in error.message)


def limit_behind(error: ApiError) -> tuple[str, str] | None:
    """The kind of the object whose limit was hit."""
    hit = (kind for kind, words in _LIMITS.items() if error.status == 403 and re.search(words, error.message))
    return next(hit, None)


def is_already_allocated(error: ApiError) -> bool:
    """Whether the only fault is that a Service holds the same port or address."""
    return bool(error.causes) and all("already allocated" in cause.message for cause in error.causes)


def is_denied_by_admission(error: ApiError) -> bool:
    """Whether an admission policy or webhook has judged the object, and refused it."""
    by_admission = "admission webhook" in error.message or "AdmissionPolicy" in error.message
    return by_admission and "denied" in error.message


def is_invalid(error: ApiError) -> bool:
    """Whether the manifest itself is at fault, rather than a policy or a quota of the place where it was tried."""
    by_admission = "admission webhook" in error.message or "AdmissionPolicy" in error.message
    return not by_admission and (error.status in (400, 413, 422) or "typed patch object" in error.message)


class _Fault(NamedTuple):
    field: str
    message: str
    remedy: str | None


def explain(error: ApiError, key: Key, declared: Manifest, source_of: Callable[[Path], Source | None]) -> Problems:
    """Put a refusal in few words, each fault with the line of the declaration that has it."""
    faults: list[_Fault] = []
    if "typed patch object" in error.message:
        faults = list(_type_faults(error.message))
    elif error.status == 422 and "admission webhook" not in error.message:
        causes = (cause for cause in error.causes if cause.field)
        faults = [_Fault(cause.field, f"{cause.field}: {_brief(cause.message)}", _remedy(cause)) for cause in causes]
    return Problems(
        KubewrightError(message, remedy=remedy, subject=key, source=source_of(_declared_path(declared, field)))
        for field, message, remedy in faults or [_Fault("", error.message, error.remedy)]
    )


def _type_faults(message: str) -> Iterator[_Fault]:
    detail = message.partition("): ")[2].removeprefix("errors:")
    for line in filter(None, map(str.strip, re.split(r"\n(?=  \.)", detail))):
        field, _, fault = line.partition(": ")
        if re.search(_UNKEYED_LIST, fault):
            continue
        if re.fullmatch(_UNKNOWN_FIELD, line):
            yield _Fault(field, f"unknown field {field[1:]}", "Check its spelling and indentation.")
        else:
            # The server prints the value in Go's own syntax, which helps no one and may be a secret.
            without_value = re.sub("(?s), got [&{].*", "", fault)
            remedy = "Quote the value." if fault.startswith("expected string") else None
            yield _Fault(field, f"{field.lstrip('.')}: {without_value}", remedy)


def _brief(message: str) -> str:
    """Remove the dump of a whole struct."""
    return re.sub(r"^Invalid value: (?:[\w.]*\{|\[).{120,}[}\]]: ", "", message, flags=re.DOTALL)


def _remedy(cause: Cause) -> str | None:
    if "already allocated" in cause.message:
        return "Another Service has it. Choose a free one, or leave it out."
    if cause.field.startswith("status.storedVersions"):
        return "Objects may still be stored in that version. Keep it in the CRD, with `served: false` if you wish."
    return None


def _declared_path(declared: Manifest, field: str) -> Path:
    """Follow the server's path to a field as far as the declared object has it."""
    path: FieldPath = ()
    with suppress(KubewrightError):
        path = fieldpath.parse(re.sub(r'=("([^"]*)")', r"=\2", field))
    return tuple(_follow(declared, path))


def _follow(value: Json, path: FieldPath) -> Iterator[str | int]:
    for step in path:
        # The server names an item by its whole key, with defaults that the user left out.
        spellings = [step, Item(step.fields[:1])] if isinstance(step, Item) else [step]
        found = next((match for spelling in spellings for match in fieldpath.find(value, (spelling,))), None)
        if found is None:
            return
        (place,), value = found
        yield place
