"""Debug records of each request and each program run, on the standard `logging` loggers.

No record holds a body, a header, standard input, the environment or a URL's credentials.
"""

import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from urllib.parse import urlencode

REQUESTS = logging.getLogger("kubewright.requests")
PROGRAMS = logging.getLogger("kubewright.programs")

_HIDDEN = "(hidden)"


def log_request(
    method: str, path: str, status: int | str, started: float, query: Mapping[str, str] | None = None, retries: int = 0
) -> None:
    """Log one attempt. `started` is a `perf_counter` reading, and `status` is a word if no answer came."""
    if REQUESTS.isEnabledFor(logging.DEBUG):
        target = f"{path}?{urlencode(query, safe='=,/')}" if query else path
        retry = f", retry {retries}" if retries else ""
        REQUESTS.debug("%s %s: %s in %d ms%s", method, target, status, _milliseconds_since(started), retry)


def log_program(
    command: Sequence[str | Path], exit_code: int | None, started: float, *, hide_values: bool = False
) -> None:
    """Log a program that has ended, or that could not start if `exit_code` is None.

    With `hide_values`, only the names of its flags are shown.
    """
    if PROGRAMS.isEnabledFor(logging.DEBUG):
        program, *arguments = map(str, command)
        shown = map(_flag_name_only if hide_values else _without_credentials, arguments)
        outcome = "not started" if exit_code is None else f"exit code {exit_code}"
        PROGRAMS.debug("%s: %s in %d ms", shlex.join([program, *shown]), outcome, _milliseconds_since(started))


def _milliseconds_since(started: float) -> float:
    return (perf_counter() - started) * 1000


def _without_credentials(argument: str) -> str:
    """A URL's user, password and query can each be a credential. So can the user that Helm is given for a URL."""
    if argument.startswith("--username="):
        return f"--username={_HIDDEN}"
    if argument.startswith("--set="):  # People do give passwords in this way.
        return f"--set={_HIDDEN}"
    argument = re.sub(r"://(?:[^/]*:.*|[^/]*)@", "://", argument, flags=re.DOTALL)
    return re.sub(r"(://[^?]*\?).*", rf"\1{_HIDDEN}", argument, flags=re.DOTALL)


def _flag_name_only(argument: str) -> str:
    name, equals, _ = argument.partition("=")
    if not re.fullmatch(r"--[a-z][a-z0-9-]*|-[a-zA-Z]", name):
        return _HIDDEN
    return f"{name}={_HIDDEN}" if equals else name
