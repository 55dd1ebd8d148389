"""What a Chart and a Release both need of the run."""

from kubewright.helm.view import View
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context


def view_of(context: Context, cluster: Cluster) -> View:
    """The cluster with the kinds and the configuration that the program has yielded so far, so that one run does."""
    view = View(cluster.client, [*cluster.discovery.apis, *cluster.promised.values()])
    view.declare(
        resource.body
        for key, resource in context.desired.items()
        if key.cluster == cluster.name and resource.record.type == "object" and key.kind in ("Secret", "ConfigMap")
    )
    return view
