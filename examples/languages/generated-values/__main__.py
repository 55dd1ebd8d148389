import kubewright as kw
from kubewright.k8s.core import v1 as core

password = kw.Password("db", length=24, rotation="2027-01")
ca = kw.Certificate("ca", is_ca=True)
web = kw.Certificate("web", dns_names=["web.example.com"], ip_addresses=["10.0.0.7"], days=90, issuer=ca)

core.Secret("db", string_data={"url": kw.format("postgres://shop:{}@db", password.value)})
core.Secret("tls", type="kubernetes.io/tls", string_data={"tls.crt": web.cert, "tls.key": web.key, "ca.crt": web.ca})
kw.export("password", password.value)
