import pytest
from guards.shop import Shop


@pytest.fixture
def shop(kubeconfig, tmp_path):
    with Shop(kubeconfig, tmp_path) as opened:
        yield opened
