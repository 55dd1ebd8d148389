import * as kw from "kubewright";
import * as apps from "kubewright/k8s/apps/v1";
import * as core from "kubewright/k8s/core/v1";

const app: kw.Input<core.Container> = {
  name: "app",
  image: kw.config.string("image", "nginx:1.27"),
  command: undefined,
  args: [],
  env: [{ name: "EMPTY", value: "" }, { name: "UNSET" }],
  resources: { limits: { cpu: "500m" } },
  readinessProbe: { tcpSocket: { port: 8080 } },
  livenessProbe: { tcpSocket: { port: "http" } },
};
const edges: apps.Deployment = new apps.Deployment("edges", {
  metadata: { labels: {} },
  spec: {
    replicas: kw.config.number("replicas", 3),
    paused: kw.config.boolean("paused"),
    selector: { matchLabels: { app: "edges" } },
    template: {
      metadata: { labels: { app: "edges" } },
      spec: {
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 9007199254740993n,
        volumes: [{ name: "scratch", emptyDir: {} }],
        containers: [app],
      },
    },
  },
});
const source = new core.ConfigMap("source", { data: { "8080": "port", "a.b": "<é & 😀>\n" } });
const free = { name: source.metadata.name, list: [1, 2.5, null, {}, []], $ref: "#/a", $kw: ["ref", 0] };
new kw.CustomResource("derived", {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { annotations: { copied: source.data["8080"] } },
  data: {
    text: kw.interpolate`100% ${kw.config.number("ratio")} ${edges.spec.paused} ${source.data["a.b"]}`,
    json: kw.toJSON(free),
  },
});
