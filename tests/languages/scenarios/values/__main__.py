import kubewright as kw
from kubewright.k8s.apps import v1 as apps
from kubewright.k8s.core import v1 as core

edges = apps.Deployment(
    "edges",
    metadata={"labels": {}},
    spec={
        "replicas": kw.config.get("replicas", int, default=3),
        "paused": kw.config.get("paused", bool),
        "selector": {"matchLabels": {"app": "edges"}},
        "template": {
            "metadata": {"labels": {"app": "edges"}},
            "spec": {
                "automountServiceAccountToken": False,
                "terminationGracePeriodSeconds": 9007199254740993,
                "volumes": [{"name": "scratch", "emptyDir": {}}],
                "containers": [
                    {
                        "name": "app",
                        "image": kw.config.get("image", default="nginx:1.27"),
                        "args": [],
                        "env": [{"name": "EMPTY", "value": ""}, {"name": "UNSET"}],
                        "resources": {"limits": {"cpu": "500m"}},
                        "readinessProbe": {"tcpSocket": {"port": 8080}},
                        "livenessProbe": {"tcpSocket": {"port": "http"}},
                    }
                ],
            },
        },
    },
)
source = core.ConfigMap("source", data={"8080": "port", "a.b": "<é & 😀>\n"})
free = {"name": source.metadata.name, "list": [1, 2.5, None, {}, []], "$ref": "#/a", "$kw": ["ref", 0]}
kw.CustomResource(
    "derived",
    api_version="v1",
    kind="ConfigMap",
    metadata={"annotations": {"copied": source.data["8080"]}},
    data={
        "text": kw.format("100% {} {} {}", kw.config.get("ratio", float), edges.spec.paused, source.data["a.b"]),
        "json": kw.to_json(free),
    },
)
