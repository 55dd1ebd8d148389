import pytest

from kubewright.graph.identity import Key
from kubewright.graph.plan import HIDDEN, Change, FieldChange, Plan


@pytest.fixture
def plan():
    def change(action, kind, name, *diff, **more):
        return Change(action, Key("", kind, "shop", name), "v1", diff, **more)

    config = "".join(f"line {number}\n" for number in range(12))
    changes = [
        change("create", "Service", "api", unchecked="its Namespace comes in this run"),
        change("update", "Deployment", "web", FieldChange("spec.replicas", 2, 4, "kubectl-scale")),
        change("update", "Secret", "db", FieldChange("data.password", HIDDEN, HIDDEN)),
        change(
            "update",
            "ConfigMap",
            "nginx",
            FieldChange("data.conf", config, config.replace("line 6", "six")),
            FieldChange("data.workers", after="1"),
            FieldChange("data.old", before=None),
        ),
        change("replace", "PersistentVolumeClaim", "data", notes=["its class is immutable"], data_loss=["10Gi"]),
    ]
    unchanged = (
        change("unchanged", "Service", "quiet"),
        change("unchanged", "Service", "noted", notes=["a field was added by hand"]),
    )
    return Plan(
        "shop/default", "sandbox, namespace shop", tuple(changes), unchanged, ("one more thing",), new_stack=True
    )
