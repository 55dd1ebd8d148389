"""The shipped types are those of the sandbox's API server. `make types` regenerates them."""

import asyncio
from importlib import import_module
from pathlib import Path

from kubewright import k8s
from kubewright.codegen import builtin
from kubewright.codegen.cluster import served_model
from kubewright.codegen.python.emitter import emit
from kubewright.kube.client import Client
from kubewright.kube.config import load_connection
from kubewright.readiness.rules import describe
from kubewright.sandbox.settings import VERSION_VARIABLE

FOLDER = Path(k8s.__file__).parent


def test_the_model_is_current_and_covers_every_served_kind(new_sandbox, monkeypatch):
    monkeypatch.delenv(VERSION_VARIABLE, raising=False)  # The model is of the pinned version.
    connection = load_connection(new_sandbox(controllers=False, all_apis=True).kubeconfig, None)

    async def served():
        async with Client(connection, print) as client:
            return await served_model(connection), (await client.discover()).apis

    model, apis = asyncio.run(served())
    assert builtin.load() == model
    kinds = {(p.api_version, kind.kind, kind.namespaced) for p in model.packages for kind in p.kinds}
    assert kinds == {(api.api_version, api.kind, api.namespaced) for api in apis}
    assert any("alpha" in api_version for api_version, _, _ in kinds)


def test_the_python_package_is_current():
    shipped = {path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*.py*") if path.suffix != ".pyc"}
    assert {name: path.read_text("utf-8") for name, path in shipped.items()} == emit(builtin.load(), FOLDER, None)


def test_every_name_of_a_stub_can_be_imported():
    for package in builtin.load().packages:
        module = import_module(f"kubewright.k8s.{package.path.replace('/', '.')}")
        for line in (FOLDER / f"{package.path}.pyi").read_text("utf-8").splitlines():
            if line.startswith("class "):
                assert isinstance(getattr(module, line[len("class ") : line.index("(")]), type)


def test_stubs_hold_field_docs_and_the_readiness_rule():
    stub = (FOLDER / "apps/v1.pyi").read_text("utf-8")
    assert describe("apps", "Deployment") in stub
    assert "Number of desired pods" in stub
