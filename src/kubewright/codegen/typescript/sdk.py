"""The TypeScript SDK: the package `kubewright`, which a project's package.json finds in its folder `sdk`."""

from pathlib import Path

from kubewright.codegen import components
from kubewright.codegen.model import Model
from kubewright.codegen.runtimes import install_sdk, path_in_sdk, sdk_model
from kubewright.codegen.typescript.emitter import modules, package_file


def install(directory: Path) -> None:
    files = {f"{path_in_sdk(path)}.ts": text for path, text in modules(sdk_model()).items()}
    files["components.ts"] = modules(Model((components.PACKAGE,)))[components.PATH]
    install_sdk(directory, "typescript", files | {"package.json": package_file("kubewright")})
