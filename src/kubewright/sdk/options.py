"""The options that a program writes, and their conversion for the graph."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeAlias

from kubewright.graph import nodes
from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, Value
from kubewright.sdk.handles import AnyCluster, Handle, Parent
from kubewright.sdk.program import current
from kubewright.sdk.values import to_value

Duration: TypeAlias = float | str | timedelta
"""Seconds, or text such as "90s", "5m" and "1h30m"."""


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    create: Duration | None = None
    update: Duration | None = None
    delete: Duration | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to treat a resource. A component's options apply to everything in it."""

    depends_on: Sequence[Handle] = ()
    """Create this only after these and all their children are ready, and delete it before them."""
    cluster: AnyCluster | None = None
    """Where to deploy, if not to the stack's own cluster."""
    parent: Parent | None = None
    """The component that this belongs to, if not the one in whose constructor or `with` block it is declared."""
    protect: bool | None = None
    """Refuse to delete or replace."""
    retain_on_delete: bool | None = None
    """Leave the object in place when it leaves the stack."""
    ignore_changes: Sequence[str] = ()
    """Paths, such as `spec.replicas`, that are set on creation and then left alone."""
    replace_on_changes: Sequence[str] = ()
    """Paths whose change replaces the object."""
    timeouts: Timeouts | Duration | None = None
    """How long to wait. A single duration applies to create, update and delete."""
    skip_await: bool | None = None
    """Do not wait for readiness."""
    wait_for: Sequence[str] = ()
    """What counts as ready: `condition=Ready` or `jsonpath={.status.phase}=Running`."""
    restart_on: Sequence[Handle] = ()
    """Roll this workload's Pods when one of these changes."""
    transforms: Sequence[Callable[["Child"], None]] = ()
    """Functions that edit each object before it is planned."""
    adopt: bool | None = None
    """Take over the object if it exists already."""
    force_conflicts: bool | None = None
    """Take fields that another manager owns."""


class Child:
    """One object, as a transform sees it. Edit `manifest` in place, set `opts`, or call `drop`."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.opts = Options()
        """These are added to the options that the object already has."""
        self._dropped = False

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"].get("name", ""))

    def drop(self) -> None:
        """Leave the object out of the stack."""
        self._dropped = True


def to_graph(options: Options) -> nodes.Options:
    _expect(options, Options, "opts")
    if options.parent is not None:
        _expect(options.parent, Parent, "parent")
    return nodes.Options(
        depends_on=tuple(handle._node for handle in _expect_list(options.depends_on, Handle, "depends_on")),
        restart_on=tuple(handle._node for handle in _expect_list(options.restart_on, Handle, "restart_on")),
        cluster=None if options.cluster is None else _expect(options.cluster, AnyCluster, "cluster")._node,
        timeouts=None if options.timeouts is None else _timeouts(options.timeouts),
        transforms=tuple(map(_transform, _expect_list(options.transforms, Callable, "transforms"))),
        **{name: _expect_list(getattr(options, name), str, name) for name in _STRING_LIST_OPTIONS},
        **{name: _expect(getattr(options, name), bool | None, name) for name in _BOOLEAN_OPTIONS},
    )


_STRING_LIST_OPTIONS = ("ignore_changes", "replace_on_changes", "wait_for")
_BOOLEAN_OPTIONS = ("protect", "retain_on_delete", "skip_await", "adopt", "force_conflicts")
_TYPE_DESCRIPTIONS: dict[object, str] = {
    Options: "kw.Options(...)",
    Parent: "a component",
    Handle: "resources or components",
    AnyCluster: "a cluster",
    Callable: "functions",
    str: "plain strings",
    bool | None: "True or False",
}


def _expect(value: object, type_: Any, option: str) -> Any:
    if not isinstance(value, type_):
        raise KubewrightError(
            f"`{option}` takes {_TYPE_DESCRIPTIONS[type_]}, not a value of type {type(value).__name__}"
        )
    return value


def _expect_list(value: object, type_: Any, option: str) -> Any:
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise KubewrightError(
            f"`{option}` takes a list of {_TYPE_DESCRIPTIONS[type_]}", remedy=f"Write {option}=[...]."
        )
    return tuple(_expect(item, type_, option) for item in value)


def _timeouts(timeouts: Timeouts | Duration) -> nodes.Timeouts:
    durations = vars(timeouts).values() if isinstance(timeouts, Timeouts) else (timeouts,) * 3
    return nodes.Timeouts(*(None if duration is None else _seconds(duration) for duration in durations))


def _seconds(duration: Duration) -> float:
    plain = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if seconds := parse_duration(f"{plain:f}" if isinstance(plain, float) else str(plain)):
        return seconds
    raise KubewrightError("a timeout must be more than zero", remedy="To not wait at all, set skip_await=True.")


def _transform(function: Callable[[Child], object]) -> nodes.Transform:
    def transform(manifest: Manifest, current_options: nodes.Options) -> tuple[Value, nodes.Options] | None:
        child = Child(deepcopy(manifest))
        label = f"the transform {getattr(function, '__name__', '')}"
        if function(child) is not None:
            raise KubewrightError(f"{label} returned a value", remedy="Edit child.manifest in place and return None.")
        if child._dropped:
            return None
        return to_value(child.manifest, label), nodes.inherit(current_options, to_graph(child.opts))

    return current().wrap_user_code(transform)
