"""The files of generated Go packages. They import only the SDK, so they build wherever they are put."""

import re
from pathlib import Path

from kubewright.codegen.go.package import GoPackage
from kubewright.codegen.model import Model
from kubewright.codegen.runtimes import HEADER, checked_import_path, companion_names

_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)


def emit(model: Model, out: Path, import_path: str | None) -> dict[str, str]:
    """Return the files to write.

    If `import_path` is not the one that `out` already has, `out` becomes its own module.
    """
    files = {f"{path}/types.go": text for path, text in packages(model).items()}
    if import_path is not None and import_path != _import_path_of(out.resolve()):
        files["go.mod"] = module_file(checked_import_path(import_path)) + "\nrequire kubewright v0.0.0\n"
    return files


def packages(model: Model) -> dict[str, str]:
    names = companion_names(model, "Output")
    return {package.path: GoPackage(package, names).text() for package in model.packages}


def module_file(path: str) -> str:
    return f"{HEADER}module {path}\n\ngo 1.24\n"


def _import_path_of(folder: Path) -> str | None:
    for root in (folder, *folder.parents):
        if (file := root / "go.mod").is_file():
            found = _MODULE.search(file.read_text(encoding="utf-8", errors="replace"))
            return found and "/".join([found[1], *folder.relative_to(root).parts])
    return None
