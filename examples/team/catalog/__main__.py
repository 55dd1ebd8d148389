"""A database, a Job that migrates its schema, and an HTTP API that starts once that is done."""

from pathlib import Path

import jinja2
from team_components import Postgres, Scale, WebService, postgres

import kubewright as kw
from kubewright.k8s.batch import v1 as batch
from kubewright.k8s.core import v1 as core

# The platform's stack of the same name: dev for dev, and prod for prod.
platform = kw.StackReference("platform", namespace=f"platform-{kw.config.stack()}")

database = Postgres(
    "database",
    storage=kw.config.get("storage"),
    opts=kw.Options(protect=kw.config.get("protect_database", bool)),
)

template = jinja2.Template(Path("schema.sql.j2").read_text(encoding="utf-8"), trim_blocks=True)
sql = template.render(sample_products=kw.config.get("sample_products", list[str]))
schema = core.ConfigMap("schema", data={"schema.sql": sql})

psql: core.Container = {
    "name": "psql",
    "image": postgres.IMAGE,
    "command": ["psql", "--set=ON_ERROR_STOP=1", "--single-transaction", "--file=/schema/schema.sql"],
    "env": database.client_env,
    "volumeMounts": [{"name": "schema", "mountPath": "/schema"}],
}
migration = batch.Job(
    "migrate",
    spec={
        "backoffLimit": 2,
        "template": {
            "spec": {
                "restartPolicy": "Never",
                "containers": [psql],
                "volumes": [{"name": "schema", "configMap": {"name": schema.metadata.name}}],
            }
        },
    },
    # A new schema replaces the Job, and so runs it again.
    opts=kw.Options(depends_on=[database], restart_on=[schema]),
)

api = WebService(
    "catalog",
    container={
        "name": "api",
        "image": "postgrest/postgrest:v12.2.3",
        "env": [
            *database.client_env,
            {"name": "PGRST_DB_ANON_ROLE", "value": "visitor"},
            {"name": "PGRST_ADMIN_SERVER_PORT", "value": "3001"},
        ],
        "ports": [{"name": "http", "containerPort": 3000}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 3001}},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    },
    scale=kw.config.get("scale", Scale),
    platform=platform,
    opts=kw.Options(depends_on=[migration]),
)

kw.export("url", kw.format("{}/products", api.url))
