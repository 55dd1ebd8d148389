"""A PostgreSQL server with a volume and a generated password."""

import kubewright as kw
from kubewright.k8s.apps import v1 as apps
from kubewright.k8s.core import v1 as core

IMAGE = "postgres:17"
PORT = 5432


class Postgres(kw.Component):
    def __init__(self, name: str, *, storage: str, opts: kw.Options | None = None) -> None:
        super().__init__(name, opts=opts)
        labels = {"app": name}
        password = kw.Password(name)
        secret = core.Secret(name, string_data={"password": password.value})
        password_source: core.EnvVarSource = {"secretKeyRef": {"name": secret.metadata.name, "key": "password"}}
        service = core.Service(name, spec={"clusterIP": "None", "selector": labels, "ports": [{"port": PORT}]})

        container: core.Container = {
            "name": "postgres",
            "image": IMAGE,
            "env": [
                {"name": "PGDATA", "value": "/var/lib/postgresql/data/cluster"},
                {"name": "POSTGRES_PASSWORD", "valueFrom": password_source},
            ],
            "ports": [{"containerPort": PORT}],
            "readinessProbe": {"exec": {"command": ["pg_isready", "--host=localhost"]}},
            "volumeMounts": [{"name": "data", "mountPath": "/var/lib/postgresql/data"}],
        }
        apps.StatefulSet(
            name,
            spec={
                "serviceName": service.metadata.name,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
                "volumeClaimTemplates": [
                    {
                        "metadata": {"name": "data"},
                        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}},
                    }
                ],
            },
        )

        self.client_env: list[core.EnvVar] = [
            {"name": "PGHOST", "value": service.metadata.name},
            {"name": "PGUSER", "value": "postgres"},
            {"name": "PGPASSWORD", "valueFrom": password_source},
        ]
        """The variables with which psql, and any program that uses libpq, connects."""
