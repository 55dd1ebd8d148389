import * as kw from "kubewright";
import * as gke from "kubewright/gke";
import * as apps from "kubewright/k8s/apps/v1";
import * as core from "kubewright/k8s/core/v1";

const east = new kw.Cluster("east", { kubeconfig: "east.yaml", context: "admin" });
const west = new gke.Cluster("west", { project: "shop", location: "us-west1" });
const base = new kw.Directory("base", { directory: "base", namespace: "shop" }, { cluster: west });
const db = new kw.Release("db", {
  chart: "oci://registry.example/db",
  values: { size: 0 },
  timeout: 60,
  disableCRDHooks: true,
});
const settings = kw.read(core.ConfigMap, "shop/settings", { cluster: east });
base.get(core.Service, "shop/api");
kw.patch(
  apps.Deployment,
  "dns",
  { metadata: { name: "dns" }, spec: { replicas: 2, strategy: null, minReadySeconds: null } },
  {
    dependsOn: [base, db],
    cluster: east,
    protect: true,
    retainOnDelete: false,
    ignoreChanges: ["spec.replicas"],
    replaceOnChanges: ["spec.selector"],
    timeouts: { create: 90, delete: 0.5 },
    skipAwait: false,
    waitFor: ["condition=Available"],
    restartOn: [settings],
    adopt: true,
    forceConflicts: true,
  },
);
