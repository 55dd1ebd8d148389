"""Running a program to its end, with no shell and without holding up the event loop."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT
from time import perf_counter

from kubewright.graph.errors import KubewrightError
from kubewright.logs import log_program

_CLUSTER_VARIABLES = ("HELM_KUBE", "HELM_NAMESPACE", "HELM_DRIVER", "HELM_DEBUG", "KUBERNETES_SERVICE_")
LESS_GARBAGE_COLLECTION = {"GOGC": os.environ.get("GOGC", "400")}
"""Saves a Go program that runs for a moment about a fifth of its time."""


async def run(
    command: Sequence[str | Path],
    *,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    directory: Path | None = None,
) -> bytes:
    """Return the program's output. It can reach only a cluster that `variables` name, and is killed if cancelled."""
    name = Path(command[0]).name
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_CLUSTER_VARIABLES)}
    environment |= {"KUBECONFIG": os.devnull, **(variables or {})}
    started = perf_counter()
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, cwd=directory
        )
    except (OSError, ValueError) as error:
        log_program(command, None, started)
        raise KubewrightError(f"cannot run {name}: {getattr(error, 'strerror', error)}") from None
    try:
        output, stderr = await process.communicate(stdin)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        raise
    finally:
        log_program(command, process.returncode, started)
    if process.returncode:
        raise KubewrightError(f"{name} failed: {_cause(stderr) or f'exit code {process.returncode}'}")
    return output


async def run_users_command(
    command: Sequence[str | Path], directory: Path, *, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> tuple[int, str]:
    """Return the command's exit code and all its output. Cancelling this kills the command and its children.

    Raises OSError or ValueError if it cannot be started.
    """
    started = perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, cwd=directory, env=variables, start_new_session=True
    )
    try:
        output, _ = await process.communicate(stdin)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group that has just ended.
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()
        await process.wait()
        raise
    finally:
        log_program(command, process.returncode, started)
    return await process.wait(), output.decode(errors="replace")


def _cause(stderr: bytes) -> str:
    """Helm and kustomize print their warnings first, then `Error:`, then advice on flags that are not the user's."""
    text = "\n" + stderr.decode(errors="replace")
    return text.split("\nError: ", 1)[-1].partition("\n\nUse --debug")[0].strip()
