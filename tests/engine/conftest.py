import pytest
from support.commands import warm_kw  # noqa: F401
from support.programs import write_project
from support.proxy import proxy
from support.stacks import stack

__all__ = ["proxy", "stack"]

WEB = """
def web(name, env=None, **options):
    pod = {"containers": [{"name": "app", "image": "nginx:1", "readinessProbe": {"grpc": {"port": 80}}, **(env or {})}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return apps.Deployment(name, spec=spec, opts=kw.Options(**options))
def service(name, **spec):
    return core.Service(name, spec={"selector": {"app": name}, "ports": [{"port": 80}], **spec})
"""


@pytest.fixture
def program(stack):
    def write(*lines):
        write_project(stack.folder, WEB + "\n".join(lines), stack.namespace)
        return stack

    stack.inputs = []
    return write
