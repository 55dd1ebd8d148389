"""A quick part of these tests runs with the rest of the suite; `make faults` runs them whole."""

from contextlib import ExitStack

import pytest
from support.buckets import s3_environment
from support.commands import warm_kw  # noqa: F401
from support.proxy import proxy
from support.stacks import stack
from support.worlds import World

__all__ = ["proxy", "s3_environment", "stack"]


def pytest_addoption(parser):
    parser.addoption("--whole", action="store_true", help="also run the slow tests of faults")
    parser.addoption("--kill-points", type=int, help="how many runs to kill, over all the stores")
    parser.addoption("--kill-seed", type=int, help="draws other points")


@pytest.fixture(scope="session")
def whole(pytestconfig):
    return pytestconfig.getoption("--whole", False)


@pytest.fixture
def slow(whole):
    if not whole:
        pytest.skip("`make faults` runs it")


@pytest.fixture
def new_world(request, tmp_path):
    with ExitStack() as worlds:

        def make(store="cluster", kubeconfig=None, **options):
            s3 = request.getfixturevalue("s3_environment") if store == "s3" else None
            kubeconfig = kubeconfig or request.getfixturevalue("kubeconfig")
            return worlds.enter_context(World(kubeconfig, tmp_path, store, s3=s3, **options))

        yield make


@pytest.fixture
def world(new_world):
    return new_world()
