"""Taking back a write to an object or a patch's target."""

import dataclasses
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Resource, Step, Undo
from kubewright.graph.kinds import CRD, JOB, STATEFUL_SET
from kubewright.ssa import fields
from kubewright.ssa.fields import Fields

_NEVER_RESTORED = {JOB: "restoring a Job would run it again", CRD: "an older schema could drop its objects' fields"}


def restore(step: Step[Any], owned: list[Fields]) -> Undo:
    """Declare the values that the object had before the step, at these fields."""
    old, resource = step.live, step.resource
    assert resource
    if old is None or step.key.group_kind in _NEVER_RESTORED:
        return Undo(left=(step.key,), why_left=_NEVER_RESTORED.get(step.key.group_kind, Undo().why_left))
    body = fields.project(old, fields.union([fields.IDENTITY, *owned]))
    grown = tuple(operation.key for operation in step.operations[1:])
    if step.key.group_kind == STATEFUL_SET and grown:
        body["spec"]["volumeClaimTemplates"] = resource.body["spec"]["volumeClaimTemplates"]
    record = replace(step.record, api_version=old["apiVersion"])
    options = dataclasses.replace(resource.options, replace_on_changes=(), force_conflicts=True)
    return Undo(restore=Resource(body, record, options, resource.node), left=grown, why_left="a PVC cannot shrink")
