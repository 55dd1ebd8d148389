"""The Go SDK: the module `kubewright`, which a project's go.mod finds in its folder `sdk`."""

from pathlib import Path

from kubewright.codegen import components
from kubewright.codegen.go.emitter import module_file, packages
from kubewright.codegen.model import Model
from kubewright.codegen.runtimes import install_sdk, path_in_sdk, sdk_model


def install(directory: Path) -> None:
    files = {f"{path_in_sdk(path)}/types.go": text for path, text in packages(sdk_model()).items()}
    files["components.go"] = packages(Model((components.PACKAGE,)))[components.PATH]
    install_sdk(directory, "go", files | {"go.mod": module_file("kubewright")})
