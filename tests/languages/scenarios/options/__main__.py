import kubewright as kw
from kubewright import gke
from kubewright.k8s.apps import v1 as apps
from kubewright.k8s.core import v1 as core

east = kw.Cluster("east", kubeconfig="east.yaml", context="admin")
west = gke.Cluster("west", project="shop", location="us-west1")
base = kw.Directory("base", directory="base", namespace="shop", opts=kw.Options(cluster=west))
db = kw.Release("db", chart="oci://registry.example/db", values={"size": 0}, timeout=60, disable_crd_hooks=True)
settings = core.ConfigMap.read("settings", namespace="shop", opts=kw.Options(cluster=east))
base.get(core.Service, "shop/api")
apps.Deployment.patch(
    "dns",
    metadata={"name": "dns"},
    spec={"replicas": 2, "strategy": None, "minReadySeconds": None},  # type: ignore[typeddict-item]
    opts=kw.Options(
        depends_on=[base, db],
        cluster=east,
        protect=True,
        retain_on_delete=False,
        ignore_changes=["spec.replicas"],
        replace_on_changes=["spec.selector"],
        timeouts=kw.Timeouts(create=90, delete=0.5),
        skip_await=False,
        wait_for=["condition=Available"],
        restart_on=[settings],
        adopt=True,
        force_conflicts=True,
    ),
)
