"""Tells the user's stack frames from kubewright's, so that errors point at what the user wrote."""

import sys
from functools import cache
from pathlib import Path
from types import FrameType

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Invocation

_NON_USER_PACKAGES = sys.stdlib_module_names - {"__main__"} | {"kubewright"}
_MAX_FRAMES = 20


def caller(directory: Path) -> Source | None:
    """Return the innermost line of the user's code that is running now."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_user_frame(frame, directory):
        frame = frame.f_back
    return Source(_display_path(frame.f_code.co_filename, directory), frame.f_lineno) if frame else None


def explain(error: BaseException, invocation: Invocation) -> KubewrightError:
    """Convert an exception from the user's code into an error that shows only the user's frames."""
    directory = invocation.directory
    frames = _user_frames(error, directory)
    source = frames[-1] if frames else None
    if isinstance(error, KubewrightError):
        error.source = error.source or source
        return error
    if isinstance(error, SystemExit):
        return KubewrightError(
            f"the program exited early, with {error.code!r}",
            remedy="Let it run to its end: whatever it does not declare is deleted.",
            source=source,
        )
    if isinstance(error, SyntaxError) and error.filename:
        source = Source(_display_path(error.filename, directory), error.lineno)
        return KubewrightError(f"{type(error).__name__}: {error.msg}", source=source)
    lines = _format_exception(error, directory)
    if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        lines += ["  caused by " + "\n  ".join(_format_exception(cause, directory))]
    remedy = _where_to_install(invocation.virtualenv) if isinstance(error, ModuleNotFoundError) else None
    return KubewrightError("\n".join(lines), remedy=remedy, source=source)


def _where_to_install(virtualenv: Path | None) -> str:
    if virtualenv:
        return f"Install the program's libraries in its environment, {virtualenv}."
    return f"The project has no .venv, so it ran with {sys.executable}. Create one with the program's libraries."


def _format_exception(error: BaseException, directory: Path) -> list[str]:
    from linecache import getline
    from traceback import format_exception_only

    lines = ["".join(format_exception_only(error)).rstrip()]
    for frame in reversed(_user_frames(error, directory)[-_MAX_FRAMES:]):
        lines.append(f"  at {frame}: {getline(str(directory / frame.file), frame.line or 0).strip()}")
    return lines


def _user_frames(error: BaseException, directory: Path) -> list[Source]:
    from traceback import walk_tb

    return [
        Source(_display_path(frame.f_code.co_filename, directory), line)
        for frame, line in walk_tb(error.__traceback__)
        if _is_user_frame(frame, directory)
    ]


def _is_user_frame(frame: FrameType, directory: Path) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    # A project file may have the name of a standard library module, such as secrets.py.
    return package not in _NON_USER_PACKAGES or _display_path(frame.f_code.co_filename, directory) == f"{package}.py"


@cache
def _display_path(file: str, directory: Path) -> str:
    path = Path(file)
    return (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()
