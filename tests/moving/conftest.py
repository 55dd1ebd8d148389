import pytest
from support.commands import warm_kw  # noqa: F401
from support.moving import Origin


@pytest.fixture
def origin(kw, kubectl, kubeconfig, namespace, tmp_path):
    return Origin(kw, kubectl, kubeconfig, namespace, tmp_path / "checkout")
