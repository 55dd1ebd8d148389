"""The files of generated TypeScript modules. They import only the SDK, so they work wherever they are put."""

from pathlib import Path

from kubewright.codegen.model import GENERATED, Model, Named
from kubewright.codegen.runtimes import checked_import_path, companion_names
from kubewright.codegen.typescript.module import Module


def emit(model: Model, out: Path, import_path: str | None) -> dict[str, str]:
    """Return the files to write. With an `import_path`, the folder becomes an npm package of that name."""
    files = {f"{path}.ts": text for path, text in modules(model).items()}
    if import_path is not None:
        files["package.json"] = package_file(checked_import_path(import_path))
    return files


def modules(model: Model) -> dict[str, str]:
    names = companion_names(model, "Data")
    kinds = [Named(package.path, kind.shape) for package in model.packages for kind in package.kinds]
    data_names = {kind: names[kind] for kind in kinds}
    return {package.path: Module(package, data_names).text() for package in model.packages}


def package_file(name: str) -> str:
    return (
        f'{{ "//": "{GENERATED}",\n'
        f'  "name": "{name}",\n'
        '  "private": true,\n'
        '  "type": "module",\n'
        '  "exports": { ".": "./index.ts", "./*": "./*.ts" }\n'
        "}\n"
    )
