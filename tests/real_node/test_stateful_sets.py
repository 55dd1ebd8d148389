"""A file in a StatefulSet's volume survives each change that docs/reference/objects.md lists."""

import os
from pathlib import Path

import pytest
from support.samples import claim_template
from support.stacks import thing

from real_node.harness.isolation import NODE_NAME
from real_node.scenarios import container, template

CONSENT = "--allow-data-loss"


@pytest.fixture
def classes(stack):
    """Two StorageClasses, with local volumes to spare, since there is no provisioner."""
    names = [f"{stack.namespace}-{suffix}" for suffix in ("slow", "fast")]
    node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE_NAME]}]}
    objects = []
    for name in names:
        settings = {"provisioner": "kubernetes.io/no-provisioner", "allowVolumeExpansion": True}
        objects.append(thing("storage.k8s.io/v1", "StorageClass", name, **settings))
        for number in range(4):
            folder = Path(os.environ["KUBEWRIGHT_TEST_NODE"], "volumes", f"{name}-{number}")
            folder.mkdir(parents=True)
            spec = {
                "storageClassName": name,
                "capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
                "local": {"path": str(folder)},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [node]}},
            }
            objects.append(thing("v1", "PersistentVolume", folder.name, spec=spec))
    stack.kubectl("create", "-f", "-", input={"apiVersion": "v1", "kind": "List", "items": objects})
    return names


def database(claims, app="db", **spec):
    mounts = [{"name": claim["metadata"]["name"], "mountPath": f"/{claim['metadata']['name']}"} for claim in claims]
    pods = {
        "selector": {"matchLabels": {"app": app}},
        "template": template(app, container(probe="/", volumeMounts=mounts)),
    }
    spec = {"replicas": 2, "serviceName": "db", "volumeClaimTemplates": claims, **pods, **spec}
    return thing("apps/v1", "StatefulSet", "db", spec=spec)


def write_orders(stack):
    for pod in ("db-0", "db-1"):
        stack.kubectl("exec", pod, "--", "sh", "-c", f"echo orders of {pod} > /data/orders")


def assert_orders(stack, *pods):
    for pod in pods or ("db-0", "db-1"):
        assert stack.kubectl("exec", pod, "--", "cat", "/data/orders") == f"orders of {pod}\n"


def pod_uids(stack):
    return [stack.uid(f"pod/db-{ordinal}") for ordinal in range(2)]


def test_changes_that_keep_the_pods(stack, classes):
    slow, fast = classes
    stack.write(database([claim_template("data", "1Gi", storageClassName=slow)])).up()
    write_orders(stack)
    pods = pod_uids(stack)
    grown = [claim_template("data", "2Gi", storageClassName=slow)]
    moved = [claim_template("data", "2Gi", storageClassName=fast)]
    shared = [claim_template("data", "2Gi", storageClassName=fast, accessModes=["ReadWriteMany"])]
    other = {"podManagementPolicy": "Parallel", "serviceName": "other"}
    for changed in (
        database(grown),
        database(grown, podManagementPolicy="Parallel"),
        database(grown, **other),
        database(moved, **other),
        database(shared, **other),
    ):
        before = stack.uid("statefulset/db")
        stack.write(changed).up()
        assert stack.uid("statefulset/db") != before
        assert pod_uids(stack) == pods
        assert_orders(stack)
    assert stack.live("pvc/data-db-1")["spec"]["resources"]["requests"]["storage"] == "2Gi"


def test_changes_that_restart_the_pods(stack, classes):
    data, logs, renamed = (claim_template(name, "1Gi", storageClassName=classes[0]) for name in ("data", "logs", "new"))
    renamed["spec"]["storageClassName"] = classes[1]
    stack.write(database([data])).up()
    write_orders(stack)
    for changed, needs_consent in (
        (database([data, logs]), False),
        (database([data]), True),
        (database([data], app="store"), True),
    ):
        pods = pod_uids(stack)
        stack.write(changed)
        if needs_consent:
            assert CONSENT in stack.up(code=1).stderr
        stack.up(*([CONSENT] if needs_consent else []), "--timeout", "2m")
        assert not set(pod_uids(stack)) & set(pods)
        assert_orders(stack)
    # The claims of a renamed template stay, and are taken up again when the old name returns.
    for claims in ([renamed], [data]):
        stack.write(database(claims, app="store")).up(CONSENT, "--timeout", "2m")
    assert_orders(stack)


def test_claims_are_deleted_only_with_consent(stack, classes):
    claims = [claim_template("data", "1Gi", storageClassName=classes[0])]
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete", "whenDeleted": "Delete"}}
    stack.write(database(claims, **policy)).up()
    write_orders(stack)
    assert CONSENT in stack.destroy(code=1).stderr
    assert CONSENT in stack.write(database(claims, replicas=1, **policy)).up(code=1).stderr
    assert_orders(stack)
    stack.up(CONSENT)
    assert_orders(stack, "db-0")
