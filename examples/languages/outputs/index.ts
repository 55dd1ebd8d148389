import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const db = new core.Service("db", { spec: { ports: [{ port: 5432 }] } });
const url = kw.interpolate`postgres://${db.spec.clusterIP}:${db.spec.ports[0].port}`;

new core.ConfigMap("web", { data: { DB_URL: url } });
kw.export("url", url);
