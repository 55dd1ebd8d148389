"""The script that the Python of a project's environment runs, with that environment's path as its argument.

It loads the SDK from the kubewright that started it, so the two always match and the environment needs neither.
Nothing else of kubewright's environment becomes importable. Any Python 3 must be able to parse this file.
"""

import json
import os
import sys

OLDEST = (3, 11)


def too_old(virtualenv: str, version: "tuple[int, int]") -> "dict[str, str]":
    return {
        "message": "the environment {} has Python {}.{}".format(virtualenv, *version),
        "remedy": "Recreate it with Python {}.{} or later.".format(*OLDEST),
    }


def launch() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec
    from pathlib import Path

    if not sys.flags.safe_path:
        del sys.path[0]  # This file's folder.
    spec = PathFinder.find_spec("kubewright", [str(Path(__file__).parents[2])])
    assert spec and spec.loader
    package = sys.modules["kubewright"] = module_from_spec(spec)
    spec.loader.exec_module(package)

    from kubewright.sdk.server import serve_script

    serve_script(Path(sys.argv[1]))


if __name__ == "__main__":
    if sys.version_info < OLDEST:
        os.write(0, json.dumps({"failure": too_old(sys.argv[1], sys.version_info[:2])}).encode() + b"\n")
    else:
        launch()
