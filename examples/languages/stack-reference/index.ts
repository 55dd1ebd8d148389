import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const platform = new kw.StackReference("platform", { stack: "prod" });

new core.ConfigMap("web", { data: { host: kw.interpolate`shop.${platform.output("domain")}` } });
new core.Secret("registry", { stringData: { token: platform.output("token") } });
kw.export("replicas", platform.output<number>("replicas").or(2));
