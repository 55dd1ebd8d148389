import os

import pytest
from support.stacks import stack

__all__ = ["stack"]

ON_THE_NODE = "KUBEWRIGHT_TEST_NODE" in os.environ
collect_ignore_glob = [] if ON_THE_NODE else ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def real_node():
    if not ON_THE_NODE:
        pytest.fail("these tests need a real kubelet: run `make test-node`")
