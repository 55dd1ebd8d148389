"""What a component is given and what it yields."""

from collections.abc import Callable
from pathlib import Path as FilePath

from msgspec import Struct

from kubewright.graph.errors import Source
from kubewright.graph.nodes import Options
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Manifest, Path
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context
from kubewright.state.document import Origin


class Request(Struct):
    name: str
    inputs: Manifest
    """Evaluated. The values of the secret ones are in `secrets`."""
    origin: Origin
    """Also the origin of its children's records."""
    directory: FilePath
    namespace: str
    """The default one; empty when rendering with none given."""
    secrets: Redactor
    cluster: Cluster | None = None
    """None when rendering, as is `context`."""
    context: Context | None = None


class Child(Struct):
    body: Manifest
    """A manifest, whatever its `type`: its apiVersion, kind and metadata give its key."""
    source: Source | None = None
    line_of: Callable[[Path], int | None] | None = None
    type: str = "object"
    namespace: str | None = None
    """Its default namespace, where that is not the cluster's."""
    options: Options = Options()
    stage: int = 0
    """It is written after all of the component's children of lower stages, and deleted before them."""
