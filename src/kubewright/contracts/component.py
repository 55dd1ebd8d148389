"""What a component is given, and what it yields."""

from collections.abc import Awaitable, Callable
from pathlib import Path as FilePath

from msgspec import Struct

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import Source
from kubewright.graph.nodes import NO_OPTIONS, Options
from kubewright.graph.secrets import Redactor, Shape
from kubewright.graph.values import Json, Manifest, Path
from kubewright.state.document import Origin


class Request(Struct, frozen=True):
    name: str
    inputs: Manifest
    """Evaluated. The values of the secret ones are in `secrets`."""
    origin: Origin
    """The component's place in the program, which its children's records share."""
    directory: FilePath
    namespace: str
    """The default one; empty when rendering with none given."""
    secrets: Redactor
    cluster: Cluster | None = None
    """None when rendering, as is `view`."""
    view: PlanView | None = None
    secret: frozenset[Shape] = frozenset()
    """The parts of `inputs` that are secret."""


class Child(Struct):
    body: Manifest
    """A manifest, whatever its `type`: its apiVersion, kind and metadata give its key."""
    source: Source | None = None
    line_of: Callable[[Path], int | None] | None = None
    type: str = "object"
    namespace: str | None = None
    """Its default namespace, where that is not the cluster's."""
    options: Options = NO_OPTIONS
    stage: int = 0
    """It is written after all of the component's children of lower stages, and deleted before them."""
    pattern: str | None = None
    """As in `Record.pattern`."""
    embedded: str | None = None
    """The field of `body` that lists further manifests, which transforms must reach too."""
    secret: tuple[Shape, ...] = ()
    notes: tuple[str, ...] = ()
    """As in `Resource`, and so are `losses`, `goes_with` and `memento`."""
    losses: tuple[str, ...] = ()
    goes_with: tuple[tuple[str, str], ...] = ()
    memento: Json = None


class Contents(Struct, frozen=True):
    children: list[Child]
    unmatched_patterns: tuple[str, ...] = ()


class ComponentType(Struct, frozen=True):
    expand: Callable[[Request], Awaitable[Contents]]
    reads_apis: bool = False
    """What it yields depends on the cluster's kinds, so it waits until its dependencies have brought their CRDs."""
