"""Reads a resource's `options`, by kubewright's names or by Pulumi's."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from kubewright.graph import fieldpath
from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Node, Timeouts
from kubewright.graph.values import Json, Ref, Value
from kubewright.hosts.yaml.transforms import read_transform
from kubewright.manifest.lines import Located
from kubewright.project.fields import unknown_name_error

CLUSTER_TYPES = ("cluster", "gkeCluster")
# These Pulumi options have no effect on an object: its identity does not depend on names or parents, a replacement
# always deletes first, and there are no plugins.
_IGNORED_OPTIONS = ("aliases", "deleteBeforeReplace", "deletedWith", "hideDiffs", "version", "pluginDownloadURL")
_UNSUPPORTED = {
    "replaceWith": "To roll a workload when another resource changes, use restartOn.",
    "replacementTrigger": "Put the value in an annotation, and name that in replaceOnChanges.",
    "envVarMappings": "Give the provider its kubeconfig and context as properties.",
}


class OptionReader:
    """Converts a resource's `options` into the fields of `Options`, plus `parent` if it is set."""

    def __init__(self, file: Located, nodes: list[Node]) -> None:
        self._file = file
        self._nodes = nodes
        self._readers: dict[str, tuple[str, Callable[[Value], Any]]] = {
            "parent": ("parent", _resource),
            "dependsOn": ("depends_on", _resources),
            "restartOn": ("restart_on", _resources),
            "cluster": ("cluster", self._cluster),
            "provider": ("cluster", self._cluster),
            "providers": ("cluster", self._single_cluster),
            "protect": ("protect", require_bool),
            "retainOnDelete": ("retain_on_delete", require_bool),
            "skipAwait": ("skip_await", require_bool),
            "adopt": ("adopt", require_bool),
            "import": ("adopt", bool),
            "forceConflicts": ("force_conflicts", require_bool),
            "ignoreChanges": ("ignore_changes", _paths),
            "replaceOnChanges": ("replace_on_changes", _paths),
            "waitFor": ("wait_for", _texts),
            "timeouts": ("timeouts", _timeouts),
            "customTimeouts": ("timeouts", _timeouts),
            "transforms": ("transforms", self._transforms),
            "additionalSecretOutputs": ("secret_outputs", _texts),
        }

    def read(self, options: dict[str, Value], raw: Json = None) -> dict[str, Any]:
        """Convert compiled options. `raw` is the mapping in the file that they came from, and supplies line numbers."""
        fields = {}
        for name, value in options.items():
            source = self._file.source_of(raw, name) if raw else None
            if name in _UNSUPPORTED:
                raise KubewrightError(f"the option {name} is not supported", remedy=_UNSUPPORTED[name], source=source)
            if name not in self._readers and name not in _IGNORED_OPTIONS:
                raise unknown_name_error("option", name, [*self._readers, *_IGNORED_OPTIONS], source)
            if name in self._readers and value is not None:
                field, reader = self._readers[name]
                try:
                    fields[field] = reader(value)
                except KubewrightError as error:
                    raise error.about(f"option {name}", source) from None
        return fields

    def _cluster(self, value: Value) -> int:
        if self._nodes[node := _resource(value)].type not in CLUSTER_TYPES:
            raise KubewrightError("takes a pulumi:providers:kubernetes or a gke:Cluster")
        return node

    def _single_cluster(self, value: Value) -> int | None:
        clusters = list(value.values()) if isinstance(value, dict) else _as_list(value)
        if len(clusters) > 1:
            raise KubewrightError("takes one provider")
        return self._cluster(clusters[0]) if clusters else None

    def _transforms(self, value: Value) -> tuple[Any, ...]:
        return tuple(map(partial(read_transform, read_options=self.read), _as_list(value)))


def require_bool(value: Value) -> bool:
    if not isinstance(value, bool):
        raise KubewrightError("takes true or false, known before the run")
    return value


def _as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]


def _resource(value: Value) -> int:
    # Pulumi programs wait for a component's children by naming them.
    if not isinstance(value, Ref) or value.path not in ((), ("resources",)):
        raise KubewrightError("takes a resource, such as ${web}")
    return value.node


def _resources(value: Value) -> tuple[int, ...]:
    return tuple(map(_resource, _as_list(value)))


def _texts(value: Value) -> tuple[str, ...]:
    if not all(isinstance(item, str) for item in _as_list(value)):
        raise KubewrightError("takes text or a list of it, known before the run")
    return tuple(_as_list(value))


def _paths(value: Value) -> tuple[str, ...]:
    for text in _texts(value):
        fieldpath.parse(text)
    return _texts(value)


def _timeouts(value: Value) -> Timeouts:
    operations = [step.name for step in dataclasses.fields(Timeouts)]
    durations = value if isinstance(value, dict) else dict.fromkeys(operations, value)
    for operation in durations.keys() - {*operations, "read"}:
        raise unknown_name_error("timeout", operation, operations, None)
    if not all(isinstance(duration, str | int | float) for duration in durations.values()):
        raise KubewrightError("takes durations such as 90s, known before the run")
    return Timeouts(
        **{operation: parse_duration(str(durations[operation])) for operation in operations if operation in durations}
    )
