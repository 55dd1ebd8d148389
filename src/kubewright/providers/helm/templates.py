"""What a chart's templates see of the run."""

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.view import PlanView
from kubewright.helm.view import View


def template_view(view: PlanView, cluster: Cluster) -> View:
    """The cluster with the kinds, Secrets and ConfigMaps that the program has yielded so far, as if it were applied."""
    seen = View(cluster.client, cluster.discovery, cluster.promised.values())
    seen.declare(
        resource.body
        for key, resource in view.desired.items()
        if key.cluster == cluster.name and resource.record.type == "object" and key.kind in ("Secret", "ConfigMap")
    )
    return seen
