"""Options as a program writes them, and their form in the graph."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from datetime import timedelta
from typing import Any, TypeAlias

from msgspec import Struct, structs

from kubewright.graph import nodes
from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, Value
from kubewright.sdk.handles import AnyCluster, Handle, Parent
from kubewright.sdk.program import current
from kubewright.sdk.values import to_value

Duration: TypeAlias = float | str | timedelta
"""Seconds, or text such as "90s", "5m" and "1h30m"."""


class Timeouts(Struct, frozen=True, kw_only=True):
    create: Duration | None = None
    update: Duration | None = None
    delete: Duration | None = None


class Options(Struct, frozen=True, kw_only=True):
    """How to treat a resource. A component's options hold for everything in it."""

    depends_on: Sequence[Handle] = ()
    """Start only once these, with all their children, are ready; be deleted before them."""
    cluster: AnyCluster | None = None
    """Where to deploy, if not to the stack's own cluster."""
    parent: Parent | None = None
    """The component to belong to, if not the one being filled."""
    protect: bool | None = None
    """Refuse to delete or replace."""
    retain_on_delete: bool | None = None
    """Leave the object in place when it leaves the stack."""
    ignore_changes: Sequence[str] = ()
    """Paths, such as `spec.replicas`, that are set on creation and then left alone."""
    replace_on_changes: Sequence[str] = ()
    """Paths whose change replaces the object."""
    timeouts: Timeouts | Duration | None = None
    """How long to wait. One duration serves for create, update and delete."""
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
        """Added to the options that the object has already."""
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


def to_graph(given: Options) -> nodes.Options:
    _expect(given, Options, "opts")
    if given.parent is not None:
        _expect(given.parent, Parent, "parent")
    return nodes.Options(
        depends_on=tuple(handle._node for handle in _each(given.depends_on, Handle, "depends_on")),
        restart_on=tuple(handle._node for handle in _each(given.restart_on, Handle, "restart_on")),
        cluster=None if given.cluster is None else _expect(given.cluster, AnyCluster, "cluster")._node,
        timeouts=None if given.timeouts is None else _timeouts(given.timeouts),
        transforms=tuple(map(_transform, _each(given.transforms, Callable, "transforms"))),
        **{name: _each(getattr(given, name), str, name) for name in _TEXTS},
        **{name: _expect(getattr(given, name), bool | None, name) for name in _FLAGS},
    )


_TEXTS = ("ignore_changes", "replace_on_changes", "wait_for")
_FLAGS = ("protect", "retain_on_delete", "skip_await", "adopt", "force_conflicts")
_WANTED: dict[object, str] = {
    Options: "kw.Options(...)",
    Parent: "a component",
    Handle: "resources or components",
    AnyCluster: "a cluster",
    Callable: "functions",
    str: "plain strings",
    bool | None: "True or False",
}


def _expect(given: object, type_: Any, option: str) -> Any:
    if not isinstance(given, type_):
        raise KubewrightError(f"`{option}` takes {_WANTED[type_]}, not a value of type {type(given).__name__}")
    return given


def _each(given: object, type_: Any, option: str) -> Any:
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise KubewrightError(f"`{option}` takes a list of {_WANTED[type_]}", remedy=f"Write {option}=[...].")
    return tuple(_expect(item, type_, option) for item in given)


def _timeouts(given: Timeouts | Duration) -> nodes.Timeouts:
    durations = structs.astuple(given) if isinstance(given, Timeouts) else (given,) * 3
    return nodes.Timeouts(*(None if duration is None else _seconds(duration) for duration in durations))


def _seconds(duration: Duration) -> float:
    plain = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if seconds := parse_duration(f"{plain:f}" if isinstance(plain, float) else str(plain)):
        return seconds
    raise KubewrightError("a timeout must be more than zero", remedy="To not wait at all, set skip_await=True.")


def _transform(function: Callable[[Child], object]) -> nodes.Transform:
    def transform(manifest: Manifest, own: nodes.Options) -> tuple[Value, nodes.Options] | None:
        child = Child(deepcopy(manifest))
        label = f"the transform {getattr(function, '__name__', '')}"
        if function(child) is not None:
            raise KubewrightError(f"{label} returned a value", remedy="Edit child.manifest in place and return None.")
        return None if child._dropped else (to_value(child.manifest, label), nodes.inherit(own, to_graph(child.opts)))

    return current().guarded(transform)
