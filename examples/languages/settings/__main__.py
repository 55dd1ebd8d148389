import kubewright as kw
from kubewright.k8s.core import v1 as core

url = kw.format("postgres://{}:{}@db", kw.config.get("user"), kw.config.secret("password"))
core.Secret("db", string_data={"url": url})
