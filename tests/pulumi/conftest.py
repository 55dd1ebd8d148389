import json

import pytest
from support.proxy import proxy  # noqa: F401
from support.pulumi import PulumiProject


@pytest.fixture
def project_in(tmp_path, namespace, kubeconfig):
    return lambda language: PulumiProject(tmp_path / language, language, namespace, kubeconfig)


@pytest.fixture
def project(project_in):
    return project_in("python")


@pytest.fixture
def live(kubectl, namespace):
    """The objects of a kind by name, without those that the cluster and kubewright keep for themselves."""

    def objects(kind):
        items = json.loads(kubectl("get", kind, "-n", namespace, "-o", "json"))["items"]
        named = {item["metadata"]["name"]: item for item in items}
        return {name: item for name, item in named.items() if not name.startswith(("kube", "sh.helm"))}

    return objects
