"""Runs a project's `__main__.py` in this process, which is the engine's or one in the project's environment."""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Graph, Invocation
from kubewright.sdk.program import GraphBuilder

_STDOUT, _STDERR = 1, 2


@contextmanager
def run_script(invocation: Invocation) -> Iterator[Graph]:
    """Yield the program's graph, whose callbacks work until the context manager exits."""
    file = invocation.directory / "__main__.py"
    try:
        code = file.read_bytes()
    except OSError as error:
        raise KubewrightError(
            f"cannot read the program: {error.strerror}",
            remedy="A Python project's program is __main__.py, beside the project file.",
            source=Source(str(file)),
        ) from None
    main = ModuleType("__main__")
    main.__file__ = str(file)
    script = _ScriptEnvironment(file, main)
    program = GraphBuilder(invocation, script.activate)
    try:
        yield program.run(lambda: exec(compile(code, file, "exec", dont_inherit=True), vars(main)))
    finally:
        script.unload_modules()


class _ScriptEnvironment:
    """Runs the user's code as `python __main__.py` would, and restores the process for the engine afterwards.

    For example, the program can import the project's secrets.py, while the engine's `import secrets` still gets the
    standard library.
    """

    def __init__(self, file: Path, main: ModuleType) -> None:
        self._file = file
        folder = file.parent
        self._project_module_names = {path.stem for path in folder.glob("*.py")}
        self._project_module_names |= {path.parent.name for path in folder.glob("*/__init__.py")} - {"kubewright"}
        self._modules = {"__main__": main}
        self._loaded_before = set(sys.modules)

    @contextmanager
    def activate(self) -> Iterator[None]:
        folder = str(self._file.parent)
        argv, sys.argv = sys.argv, [str(self._file)]
        engine_modules = self._swap_modules(self._modules)
        sys.path.insert(0, folder)
        try:
            with chdir(folder), _prints_to_stderr():
                yield
        finally:
            sys.path.remove(folder)
            self._modules = self._swap_modules(engine_modules)
            sys.argv = argv

    def unload_modules(self) -> None:
        """Unload the project's remaining modules, so that another run in this process executes them again."""
        loaded = {name: name.partition(".")[0] for name in set(sys.modules) - self._loaded_before}
        # Regular packages of the project are already swapped out. That leaves namespace packages, which have no file.
        fileless = {top for top in set(loaded.values()) if not getattr(sys.modules.get(top), "__file__", None)}
        for name, top in loaded.items():
            if top in fileless and (self._file.parent / top).is_dir():
                del sys.modules[name]

    def _swap_modules(self, incoming: dict[str, ModuleType]) -> dict[str, ModuleType]:
        outgoing = {name: sys.modules.pop(name) for name in self._project_module_names if name in sys.modules}
        sys.modules.update(incoming)
        return outgoing


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Send standard output to standard error, including that of subprocesses, because stdout is for results."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, _STDOUT)
        os.close(saved)
