import pytest
from support.yaml_programs import write_program

from kubewright.graph.errors import KubewrightError
from kubewright.hosts.yaml import run
from kubewright.project.files import load_project


@pytest.fixture
def graph_of(tmp_path):
    def build(body, stack=""):
        write_program(tmp_path, body)
        (tmp_path / "kubewright.dev.yaml").write_text(stack)
        with run(load_project(tmp_path, "dev").invocation()) as graph:
            return graph

    return build


@pytest.fixture
def error_of(graph_of):
    def fail(body, stack=""):
        with pytest.raises(KubewrightError) as caught:
            graph_of(body, stack)
        return str(caught.value)

    return fail
