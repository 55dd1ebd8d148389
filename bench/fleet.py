"""The objects that every tool deploys: apps of five objects each, in the form that each tool reads."""

import json
from base64 import b64encode
from pathlib import Path

from kubewright.graph.values import Manifest
from kubewright.manifest.serializer import to_yaml_all

KINDS = {"ConfigMap": "v1", "Secret": "v1", "ServiceAccount": "v1", "Service": "v1", "Deployment": "apps/v1"}


def fleet(size: int, namespace: str, *, changed: bool = False) -> list[Manifest]:
    """Return `size` objects. With `changed`, one Deployment has a different image."""
    return [
        {
            "apiVersion": KINDS[kind],
            "kind": kind,
            "metadata": {"name": f"app-{number}", "namespace": namespace, "labels": {"app": f"app-{number}"}},
            **body,
        }
        for number in range(size // len(KINDS))
        for kind, body in _bodies(f"app-{number}", tag=2 if changed and number == 0 else 1).items()
    ]


def _bodies(app: str, tag: int) -> dict[str, Manifest]:
    return {
        "ConfigMap": {"data": {f"KEY_{key}": f"{app}-{key}" for key in range(8)}},
        "Secret": {"data": {"TOKEN": b64encode(b"token-" + app.encode()).decode()}},
        "ServiceAccount": {},
        "Service": {"spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 8080, "protocol": "TCP"}]}},
        "Deployment": {
            "spec": {
                "replicas": 1,
                "selector": {"matchLabels": {"app": app}},
                "template": {
                    "metadata": {"labels": {"app": app}},
                    "spec": {"serviceAccountName": app, "containers": [_container(app, tag)]},
                },
            }
        },
    }


def _container(app: str, tag: int) -> Manifest:
    return {
        "name": "app",
        "image": f"registry.example/{app}:{tag}",
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "envFrom": [{source: {"name": app}} for source in ("configMapRef", "secretRef")],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
    }


def write_fleet(objects: list[Manifest], folder: Path) -> None:
    """Writes fleet.yaml, chart/ and main.tf.json."""
    (folder / "chart" / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "chart" / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "fleet", "version": "1.0.0"}))
    text = to_yaml_all(objects)
    for destination in folder, folder / "chart" / "templates":
        (destination / "fleet.yaml").write_text(text)
    resources = {f"{manifest['kind']}-{manifest['metadata']['name']}": {"manifest": manifest} for manifest in objects}
    (folder / "main.tf.json").write_text(json.dumps({"resource": {"kubernetes_manifest": resources}}))
