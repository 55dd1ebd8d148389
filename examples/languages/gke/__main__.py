import kubewright as kw
from kubewright import gke

cluster = gke.Cluster("prod", project="acme", location="europe-west1-b", initial_cluster_version="1.34")
gke.NodePool("work", cluster=cluster.name, node_count=2, config={"machineType": "e2-standard-4"})

on_prod = kw.Options(cluster=cluster)
kw.ConfigFile("widgets", file="widgets.yaml", opts=on_prod)
kw.Chart("web", chart="chart", opts=on_prod)
kw.export("kubeconfig", cluster.kubeconfig)
