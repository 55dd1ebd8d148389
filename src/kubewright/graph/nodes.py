"""What a program declares: the same plain data for every language."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from kubewright.graph.errors import Source
from kubewright.graph.values import Json, Manifest, Value

NodeType: TypeAlias = Literal[
    "object",  # inputs: a manifest; an omitted metadata.name is the node's name
    "patch",  # inputs: a partial manifest of an object that the stack does not own
    "read",  # inputs: apiVersion, kind and metadata of an existing object
    "child",  # inputs: apiVersion, kind and name ("name" or "namespace/name") of an object below `parent`
    "cluster",  # inputs: kubeconfig (a path or its text), context, namespace
    "group",  # a user's own component: only a parent of other nodes
    "configFile",  # inputs: file
    "configGroup",  # inputs: files, yaml, objs
    "directory",  # inputs: directory, namespace, enablePlugins
    "chart",  # inputs: chart, version, values and the rest of docs/reference/helm.md
    "release",  # inputs: as a chart's
    "file",  # inputs: directory and manifest, which is written there instead of to a cluster
    "password",  # inputs: length, alphabet and the rest of docs/how-to/generated-values.md
    "certificate",  # inputs: dnsNames, issuer and the rest of that page
    "stackReference",  # inputs: project (by default the node's name), stack, namespace, state
    "gkeCluster",  # inputs: project, location and the fields of the API's Cluster
    "gkeNodePool",  # inputs: project, location, cluster (its name) and the fields of the API's NodePool
]

READS = ("read", "child", "stackReference")
"""The types of node that yield no resource."""

Transform: TypeAlias = Callable[[Manifest, "Options"], "tuple[Value, Options] | None"]
"""Gets an object's evaluated manifest and own options; returns both as they should be, or None to drop the object."""


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    create: float | None = None
    update: float | None = None
    delete: float | None = None


@dataclass(frozen=True)
class Options:
    """Nodes inherit from their parents: lists add up, and the nearest value that is not None wins."""

    depends_on: tuple[int, ...] = ()
    cluster: int | None = None
    protect: bool | None = None
    retain_on_delete: bool | None = None
    ignore_changes: tuple[str, ...] = ()
    replace_on_changes: tuple[str, ...] = ()
    timeouts: Timeouts | None = None
    skip_await: bool | None = None
    wait_for: tuple[str, ...] = ()
    restart_on: tuple[int, ...] = ()
    transforms: tuple[Transform, ...] = ()
    adopt: bool | None = None
    force_conflicts: bool | None = None


NO_OPTIONS = Options()


def inherit(outer: Options, inner: Options) -> Options:
    """Lists add up, the inner ones first; otherwise the inner value wins where it is set."""
    if inner is NO_OPTIONS or outer is NO_OPTIONS:
        return outer if inner is NO_OPTIONS else inner
    merged: list[Any] = []
    for far, near in zip(vars(outer).values(), vars(inner).values(), strict=True):
        if isinstance(near, tuple):
            merged.append((*near, *(item for item in far if item not in near)))
        elif isinstance(near, Timeouts) and far:
            merged.append(Timeouts(near.create or far.create, near.update or far.update, near.delete or far.delete))
        else:
            merged.append(far if near is None else near)
    return Options(*merged)


@dataclass
class Node:
    """One declaration. Nodes name each other by their index in `Graph.nodes`."""

    type: NodeType
    name: str
    inputs: Value
    options: Options = NO_OPTIONS
    parent: int | None = None
    source: Source | None = None
    component: str | None = None
    """For a group: the name of its class."""
    handle: str = ""
    """Set where the host has chosen the object's name. State keeps it, so that the host finds that name again."""


@dataclass
class Graph:
    """A reference to a component yields its evaluated inputs, and its objects under `resources`."""

    nodes: list[Node] = field(default_factory=list)
    exports: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Invocation:
    """What a program is told before it runs. Secret settings are named, never handed over."""

    project: str
    stack: str
    directory: Path
    config: dict[str, Json] = field(default_factory=dict)
    """Read each with `graph.config.readings`."""
    secret_names: frozenset[str] = frozenset()
    virtualenv: Path | None = None
    """The environment that a Python program runs in. None means kubewright's own."""
