import kubewright as kw
from kubewright.k8s.core import v1 as core

jobs = kw.Chart("jobs", chart="./queue", values={"port": 5672})
kw.export("address", jobs.get(core.Service, "jobs").spec.cluster_ip)
