import pytest
from support.moving import Origin


@pytest.fixture
def origin(kw, kubectl, kubeconfig, namespace, tmp_path):
    return Origin(kw, kubectl, kubeconfig, namespace, tmp_path / "checkout")
