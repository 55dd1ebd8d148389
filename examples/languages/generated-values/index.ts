import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const password = new kw.Password("db", { length: 24, rotation: "2027-01" });
const ca = new kw.Certificate("ca", { isCA: true });
const web = new kw.Certificate("web", { dnsNames: ["web.example.com"], ipAddresses: ["10.0.0.7"], days: 90, issuer: ca });

new core.Secret("db", { stringData: { url: kw.interpolate`postgres://shop:${password.value}@db` } });
new core.Secret("tls", {
  type: "kubernetes.io/tls",
  stringData: { "tls.crt": web.cert, "tls.key": web.key, "ca.crt": web.ca },
});
kw.export("password", password.value);
