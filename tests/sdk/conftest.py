from contextlib import ExitStack

import pytest
from support.programs import write_project

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation
from kubewright.hosts.python import run


@pytest.fixture
def graph_of(tmp_path):
    """Runs a program's text, and keeps its callbacks answerable."""
    with ExitStack() as running:

        def declare(program, **settings):
            invocation = Invocation("shop", "dev", write_project(tmp_path, program), **settings)
            return running.enter_context(run(invocation))

        yield declare


@pytest.fixture
def error_of(graph_of):
    def fail(program, **settings):
        with pytest.raises(KubewrightError) as caught:
            graph_of(program, **settings)
        return str(caught.value)

    return fail
