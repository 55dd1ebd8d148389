"""Generated values: declaring one, and what a reference to it yields."""

import dataclasses
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.generator import Generator
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView, Progress
from kubewright.engine import targets
from kubewright.engine.resolve import references
from kubewright.engine.resolve.evaluate import Absent, Evaluated, Need, locate
from kubewright.graph.errors import did_you_mean
from kubewright.graph.values import UNKNOWN, Path


def with_value(generator: Generator[Any], resource: Resource, view: PlanView) -> Resource:
    """A generated value exists only in the vault and is stored first, so `retain` and `depends_on` do not apply."""
    is_target = targets.selects(view.settings.targets, resource.record.target_steps, resource.key)
    options = dataclasses.replace(resource.options, depends_on=(), retain_on_delete=None)
    resource = replace(resource, options=options, record=replace(resource.record, retain=False))
    return generator.with_value(resource, view, may_change=is_target)


def field_of(generator: Generator[Any], resource: Resource, progress: Progress, path: Path) -> Evaluated:
    key, node = resource.key, resource.node
    if not generator.is_usable(resource, is_stored=key in progress.results):
        return Evaluated(UNKNOWN, [Need(node, key, ()) if key in progress.steps else Need(node)])
    if (found := locate(resource.body, path)) is None:
        raise Absent(key, path, remedy=did_you_mean(str(path[0]), resource.body))
    return references.take(resource.record, resource.body, found)
