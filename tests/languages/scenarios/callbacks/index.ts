import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const change: kw.Transform = (object, options) => {
  if (kw.is(object, core.ConfigMap) && object.metadata.name === "dropped") {
    return null;
  }
  object.metadata.labels = { team: "shop" };
  options.retainOnDelete = true;
  return object;
};

const app = new kw.Component("app", { transforms: [change] });
new kw.ConfigGroup("group", { files: ["group.yaml"] }, { parent: app });
const ports = app.get(core.Service, "api").spec.ports;
// Declared late, and awaited by nothing.
setTimeout(() => {
  new core.ConfigMap("facts", {
    data: {
      names: ports.apply(async (known) => {
        console.log("printing is harmless");
        return known.map((port) => port.name).join();
      }),
      sum: kw.all([ports[0].port, ports.at(-1).port]).apply(([a, b]) => `${a + b}`),
      target: ports[0].targetPort.apply(String),
    },
  });
}, 10);
