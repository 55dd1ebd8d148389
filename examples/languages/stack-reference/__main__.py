import kubewright as kw
from kubewright.k8s.core import v1 as core

platform = kw.StackReference("platform", stack="prod")

core.ConfigMap("web", data={"host": kw.format("shop.{}", platform.output("domain"))})
core.Secret("registry", string_data={"token": platform.output("token")})
kw.export("replicas", platform.output("replicas").or_else(2))
