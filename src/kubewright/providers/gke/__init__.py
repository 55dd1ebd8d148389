"""GKE clusters and node pools, through Google's own client."""

from importlib.util import find_spec

from kubewright.graph.errors import KubewrightError

if not all(find_spec(name) for name in ("google", "google.cloud", "google.cloud.container_v1")):
    raise KubewrightError(
        "this stack uses GKE, and Google's client library is not installed",
        remedy="In a clone of kubewright, run: pip install '.[gke]'",
    )
