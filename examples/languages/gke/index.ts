import * as kw from "kubewright";
import * as gke from "kubewright/gke";

const cluster = new gke.Cluster("prod", { project: "acme", location: "europe-west1-b", initialClusterVersion: "1.34" });
new gke.NodePool("work", { cluster: cluster.name, nodeCount: 2, config: { machineType: "e2-standard-4" } });

new kw.ConfigFile("widgets", { file: "widgets.yaml" }, { cluster });
new kw.Chart("web", { chart: "chart" }, { cluster });
kw.export("kubeconfig", cluster.kubeconfig);
