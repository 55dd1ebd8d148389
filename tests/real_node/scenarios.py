"""Workloads that behave and misbehave in real containers."""

from support.stacks import thing

IMAGE = "localhost:5000/web"


def container(script=None, name="app", tag="1", probe=None, **fields):
    """Without a script it serves `/` on port 8080. `probe` is the path that its readiness probe asks for."""
    if script:
        fields["command"] = ["sh", "-c", script]
    if probe:
        fields["readinessProbe"] = {"httpGet": {"path": probe, "port": 8080}, "periodSeconds": 1}
    return {"name": name, "image": f"{IMAGE}:{tag}", **fields}


def sidecar(script):
    return container(script, name="proxy", restartPolicy="Always")


def template(name, main, **pod):
    spec = {"terminationGracePeriodSeconds": 1, "containers": [main], **pod}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def deployment(main, name="web", metadata=None, replicas=1, **pod):
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(name, main, **pod)}
    return thing("apps/v1", "Deployment", name, metadata, spec=spec)


def job(main, retries=0, restartPolicy="Never", **pod):
    spec = {"backoffLimit": retries, "template": template("migrate", main, restartPolicy=restartPolicy, **pod)}
    return thing("batch/v1", "Job", "migrate", spec=spec)


def service(name="web"):
    return thing("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]})


SERVE = "httpd -f -p 8080 -h /tmp"
SCENARIOS = {
    "healthy": deployment(container()),
    "crashes-after-start": deployment(container("echo listening; sleep 3; echo 'lost the database' >&2; exit 3")),
    "crashes-at-once": deployment(container("echo 'PORT is not set' >&2; exit 2")),
    "exits-cleanly": deployment(container("echo 'nothing to do'; sleep 2")),
    "crashes-once": deployment(
        container(f"[ -e /state/ran ] || {{ touch /state/ran; sleep 1; exit 1; }}; {SERVE}")
        | {"volumeMounts": [{"name": "state", "mountPath": "/state"}]},
        volumes=[{"name": "state", "emptyDir": {}}],
    ),
    "crashing-sidecar": deployment(container(probe="/"), initContainers=[sidecar("echo 'no upstream'; exit 1")]),
    "failing-probe": deployment(container(probe="/absent")),
    "missing-volume": deployment(
        container(volumeMounts=[{"name": "settings", "mountPath": "/settings"}]),
        volumes=[{"name": "settings", "configMap": {"name": "absent"}}],
    ),
    "missing-image": deployment(container(tag="absent")),
    "unreachable-registry": deployment(container() | {"image": "registry.invalid/web:1"}),
    "job-on-failure": job(container("echo 'column total is missing'; exit 4"), retries=2, restartPolicy="OnFailure"),
    "job-with-sidecar": job(
        container("sleep 2; echo 'column total is missing'; exit 4"), initContainers=[sidecar("exec sleep 9999")]
    ),
}
