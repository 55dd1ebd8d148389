import * as core from "@pulumi/kubernetes/core/v1";
import * as apps from "@pulumi/kubernetes/apps/v1";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
export const password = config.requireSecret("password");
const inside = { parent: new pulumi.ComponentResource("shop:index:App", "app") };
const labels = { app: "web" };

const settings = new core.ConfigMap("settings", { data: { level: config.require("level") } }, inside);
new core.Secret("login", { metadata: { name: "login" }, stringData: { password } }, inside);
const container = {
  name: "app",
  image: "nginx:1",
  envFrom: [{ configMapRef: { name: settings.metadata.name } }],
  readinessProbe: { tcpSocket: { port: 80 } },
};
const template = { metadata: { labels }, spec: { containers: [container] } };
new apps.Deployment("web", { spec: { replicas: 1, selector: { matchLabels: labels }, template } }, inside);
const spec = { selector: labels, ports: [{ port: 80 }] };
const service = new core.Service("web", { metadata: { name: "web" }, spec }, inside);

if (config.getBoolean("extra")) {
  new core.ConfigMap("extra", { metadata: { name: "extra" }, data: { key: "value" } });
}
export const address = service.spec.clusterIP.apply((ip) => {
  if (config.getBoolean("crash") && !pulumi.runtime.isDryRun()) {
    throw new Error("half way");
  }
  const published = new core.ConfigMap("address", { metadata: { name: "address" }, data: { ip } });
  published.metadata.uid.apply((uid) => new core.ConfigMap("nested", { metadata: { name: "nested" }, data: { uid } }));
  return ip;
});
