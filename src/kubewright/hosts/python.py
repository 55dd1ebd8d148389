"""Running a Python program, in this process."""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from msgspec import structs

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Graph, Invocation
from kubewright.sdk.program import Program

_STDOUT, _STDERR = 1, 2


@contextmanager
def run(invocation: Invocation) -> Iterator[Graph]:
    directory = invocation.directory.resolve()
    file = directory / "__main__.py"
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
    script = _Script(file, main)
    program = Program(structs.replace(invocation, directory=directory), script.surroundings)
    try:
        yield program.run(lambda: exec(compile(code, file, "exec", dont_inherit=True), vars(main)))
    finally:
        script.forget()


class _Script:
    """Gives the user's code the world that `python __main__.py` would, and takes it back for the engine.

    So a project's secrets.py is found by the program, and never by the engine's `import secrets`.
    """

    def __init__(self, file: Path, main: ModuleType) -> None:
        self._file = file
        folder = file.parent
        self._names = {path.stem for path in folder.glob("*.py")}
        self._names |= {path.parent.name for path in folder.glob("*/__init__.py")} - {"kubewright"}
        self._modules = {"__main__": main}
        self._loaded_before = set(sys.modules)

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        folder = str(self._file.parent)
        argv, sys.argv = sys.argv, [str(self._file)]
        engines = self._swap(self._modules)
        sys.path.insert(0, folder)
        try:
            with chdir(folder), _prints_to_stderr():
                yield
        finally:
            sys.path.remove(folder)
            self._modules = self._swap(engines)
            sys.argv = argv

    def forget(self) -> None:
        """Drop what is left of the project's modules, so that another run in this process executes them again."""
        loaded = {name: name.partition(".")[0] for name in set(sys.modules) - self._loaded_before}
        # A regular package of the project is swapped out by now, and a namespace package has no file.
        fileless = {top for top in set(loaded.values()) if not getattr(sys.modules.get(top), "__file__", None)}
        for name, top in loaded.items():
            if top in fileless and (self._file.parent / top).is_dir():
                del sys.modules[name]

    def _swap(self, incoming: dict[str, ModuleType]) -> dict[str, ModuleType]:
        outgoing = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        sys.modules.update(incoming)
        return outgoing


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Stdout is for results. This also catches what a subprocess writes."""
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
