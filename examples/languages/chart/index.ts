import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const jobs = new kw.Chart("jobs", { chart: "./queue", values: { port: 5672 } });
kw.export("address", jobs.get(core.Service, "jobs").spec.clusterIP);
