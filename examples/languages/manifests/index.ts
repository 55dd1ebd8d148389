import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const cache = new kw.ConfigFile("cache", { file: "cache.yaml" });
const service = cache.get(core.Service, "cache");

new core.ConfigMap("web", { data: { CACHE_HOST: service.spec.clusterIP } }, { dependsOn: [cache] });
