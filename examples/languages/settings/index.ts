import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const url = kw.interpolate`postgres://${kw.config.string("user")}:${kw.config.secret("password")}@db`;
new core.Secret("db", { stringData: { url } });
