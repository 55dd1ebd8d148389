"""The script that the Python of a Pulumi project runs, with the program's path as its argument.

Pulumi ships its own launcher with its command line, and not with its SDK. This one needs nothing of kubewright.
"""

import asyncio
import gc
import logging
import os
import runpy
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from inspect import signature
from typing import Any

_DEBUG = 0


def launch(program: str) -> int:
    sys.path[0], sys.argv = os.getcwd(), [program]
    try:
        pulumi, runtime = import_module("pulumi"), import_module("pulumi.runtime")
    except ImportError as error:
        print(f"{error} in {sys.executable}. Install the program's requirements there, or in a .venv.", file=sys.stderr)
        return 1
    names = ("monitor", "engine", "project", "stack", "organization", "root_directory")
    facts: dict[str, object] = {name: os.environ[f"PULUMI_{name.upper()}"] for name in names}
    parallel = int(os.environ["PULUMI_PARALLEL"])
    facts |= {"parallel": parallel, "dry_run": os.environ["PULUMI_DRY_RUN"] == "true"}
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(parallel))  # Each call that waits for its answer takes a thread.
    known = signature(runtime.Settings.__init__).parameters  # An older SDK takes fewer.
    runtime.configure(runtime.Settings(**{name: value for name, value in facts.items() if name in known}))
    _drop_debug_messages(runtime.settings.get_engine())
    runtime.set_all_config(runtime.get_config_env(), runtime.get_config_secret_keys_env())
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # It would list every future that a failure leaves behind.
    try:
        loop.run_until_complete(runtime.run_in_stack(lambda: _run(program)))
    except pulumi.RunError as error:
        print(error, file=sys.stderr)
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_the_programs(frame.filename)]
        print("".join([*traceback.format_list(own), *traceback.format_exception_only(error)]), file=sys.stderr)
    else:
        return 0
    return 1


def _drop_debug_messages(engine: Any) -> None:
    """The SDK sends several for each resource, and stands still until each is answered. Nothing would show them."""
    send = engine.Log
    engine.Log = lambda message: None if message.severity == _DEBUG else send(message)


def _run(program: str) -> None:
    runpy.run_path(program, run_name="__main__")


def _end_with(parent: int) -> None:
    """The SDK would wait for ever for the answers of an engine that was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _is_the_programs(file: str) -> bool:
    return file != __file__ and not file.startswith(("<", sys.prefix, sys.base_prefix))


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    if code := launch(sys.argv[1]):
        sys.stdout.flush()
        os._exit(code)  # Threads may still wait for answers.
    gc.freeze()  # Else Python searches all that the SDK has built for cycles, several times over, before it exits.
