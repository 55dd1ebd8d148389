import pulumi
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import ConfigMap, Secret, Service

config = pulumi.Config()
password = config.require_secret("password")
app = pulumi.ComponentResource("shop:index:App", "app")
inside = pulumi.ResourceOptions(parent=app)
labels = {"app": "web"}

settings = ConfigMap("settings", data={"level": config.require("level")}, opts=inside)
Secret("login", metadata={"name": "login"}, string_data={"password": password}, opts=inside)
container = {
    "name": "app",
    "image": "nginx:1",
    "env_from": [{"config_map_ref": {"name": settings.metadata["name"]}}],
    "readiness_probe": {"tcp_socket": {"port": 80}},
}
template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
Deployment("web", spec={"replicas": 1, "selector": {"match_labels": labels}, "template": template}, opts=inside)
service = Service("web", metadata={"name": "web"}, spec={"selector": labels, "ports": [{"port": 80}]}, opts=inside)


def publish(ip):
    if config.get_bool("crash") and not pulumi.runtime.is_dry_run():
        raise RuntimeError("half way")
    address = ConfigMap("address", metadata={"name": "address"}, data={"ip": ip})
    address.metadata["uid"].apply(lambda uid: ConfigMap("nested", metadata={"name": "nested"}, data={"uid": uid}))
    return ip


if config.get_bool("extra"):
    ConfigMap("extra", metadata={"name": "extra"}, data={"key": "value"})
pulumi.export("address", service.spec["cluster_ip"].apply(publish))
pulumi.export("password", password)
