"""The files of a Python package. It uses relative imports, so it works under any import path."""

from pathlib import Path, PurePosixPath

from kubewright.codegen.model import GENERATED, Model
from kubewright.codegen.python.names import Modules
from kubewright.codegen.python.runtime import runtime_module
from kubewright.codegen.python.stub import Stub

_MARK = f"# {GENERATED}\n"


def emit(model: Model, out: Path, import_path: str | None) -> dict[str, str]:
    modules = Modules(model)
    files: dict[str, str] = {}
    for package in model.packages:
        files |= {str(folder / "__init__.py"): _MARK for folder in PurePosixPath(package.path).parents}
        files[f"{package.path}.py"] = f"{_MARK}# fmt: off\n{runtime_module(package, modules)}"
        files[f"{package.path}.pyi"] = f"{_MARK}# fmt: off\n{Stub(package, modules).text()}"
    return files
