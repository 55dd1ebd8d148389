import kubewright as kw
from kubewright.k8s.core import v1 as core

db = core.Service("db", spec={"ports": [{"port": 5432}]})
url = kw.format("postgres://{}:{}", db.spec.cluster_ip, db.spec.ports[0].port)

core.ConfigMap("web", data={"DB_URL": url})
kw.export("url", url)
