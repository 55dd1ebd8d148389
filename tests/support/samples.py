"""More small objects for tests."""

from support.stacks import pod_template, thing


def secret(name="login", **texts):
    return thing("v1", "Secret", name, stringData=texts)


def workload(kind="Deployment", name="web", image="nginx:1", **spec):
    selecting = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name, image=image)}
    return thing("apps/v1", kind, name, spec=selecting | spec)


def claim_template(name, size, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return {"metadata": {"name": name}, "spec": spec}


def database(*templates, **spec):
    return workload("StatefulSet", "db", serviceName="db", volumeClaimTemplates=list(templates), **spec)
