"""Telling the user's code from ours, so that errors point at what the user wrote."""

import sys
from functools import cache
from pathlib import Path
from types import FrameType

from kubewright.graph.errors import KubewrightError, Source

_NOT_USERS = sys.stdlib_module_names - {"__main__"} | {"kubewright"}
_MOST_FRAMES = 20


def caller(directory: Path) -> Source | None:
    """The innermost line of the user's that is running now."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_users(frame, directory):
        frame = frame.f_back
    return Source(_shown(frame.f_code.co_filename, directory), frame.f_lineno) if frame else None


def explain(error: BaseException, directory: Path) -> KubewrightError:
    """An exception from the user's code as an error that shows only the user's frames."""
    frames = _users_frames(error, directory)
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
        source = Source(_shown(error.filename, directory), error.lineno)
        return KubewrightError(f"{type(error).__name__}: {error.msg}", source=source)
    lines = _report(error, directory)
    if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        lines += ["  caused by " + "\n  ".join(_report(cause, directory))]
    is_missing = isinstance(error, ModuleNotFoundError)
    remedy = f"Programs run in kubewright's own Python, so install libraries for {sys.executable}."
    return KubewrightError("\n".join(lines), remedy=remedy if is_missing else None, source=source)


def _report(error: BaseException, directory: Path) -> list[str]:
    from linecache import getline
    from traceback import format_exception_only

    lines = ["".join(format_exception_only(error)).rstrip()]
    for frame in reversed(_users_frames(error, directory)[-_MOST_FRAMES:]):
        lines.append(f"  at {frame}: {getline(str(directory / frame.file), frame.line or 0).strip()}")
    return lines


def _users_frames(error: BaseException, directory: Path) -> list[Source]:
    from traceback import walk_tb

    return [
        Source(_shown(frame.f_code.co_filename, directory), line)
        for frame, line in walk_tb(error.__traceback__)
        if _is_users(frame, directory)
    ]


def _is_users(frame: FrameType, directory: Path) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    # A file of the project may bear a name of the standard library's, as secrets.py does.
    return package not in _NOT_USERS or _shown(frame.f_code.co_filename, directory) == f"{package}.py"


@cache
def _shown(file: str, directory: Path) -> str:
    path = Path(file)
    return (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()
