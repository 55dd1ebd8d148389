import pytest
from objects.local_stack import LocalStack


@pytest.fixture
def stack(kubeconfig, kubectl, namespace, tmp_path):
    return LocalStack(kubeconfig, kubectl, tmp_path, namespace)
