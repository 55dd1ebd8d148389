from contextlib import ExitStack

import pytest
from support.programs import make_virtualenv, write_project

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation
from kubewright.hosts.python import run


@pytest.fixture(scope="session", params=["here", "apart"])
def virtualenv(request, tmp_path_factory):
    """Both ways of running: in this process, and in an environment that has no package."""
    return None if request.param == "here" else make_virtualenv(tmp_path_factory.mktemp("environment"))


@pytest.fixture
def graph_of(tmp_path, virtualenv):
    """Runs a program's text, and keeps its callbacks answerable."""
    with ExitStack() as running:

        def declare(program, **settings):
            invocation = Invocation("shop", "dev", write_project(tmp_path, program), virtualenv=virtualenv, **settings)
            return running.enter_context(run(invocation))

        yield declare


@pytest.fixture
def error_of(graph_of):
    def fail(program, **settings):
        with pytest.raises(KubewrightError) as caught:
            graph_of(program, **settings)
        return str(caught.value)

    return fail
