import kubewright as kw
from kubewright.k8s.core import v1 as core

cache = kw.ConfigFile("cache", file="cache.yaml")
service = cache.get(core.Service, "cache")

core.ConfigMap("web", data={"CACHE_HOST": service.spec.cluster_ip}, opts=kw.Options(depends_on=[cache]))
