"""The helm program. Users' text reaches it as `--flag=TEXT`, after `--`, or on standard input."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from kubewright.tools import programs
from kubewright.tools.process import LESS_GARBAGE_COLLECTION, run


async def helm(
    verb: str,
    arguments: Sequence[str | Path] = (),
    flags: Mapping[str, object] | None = None,
    *,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    directory: Path | None = None,
) -> bytes:
    """A flag that is None, False or empty is left out, and a list repeats its flag."""
    words = []
    for name, value in (flags or {}).items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False and item != "":
                words.append(f"--{name}" if item is True else f"--{name}={item}")
    program = await asyncio.to_thread(programs.find, "helm")
    return await run(
        [program, *verb.split(), *words, "--", *arguments],
        stdin=stdin,
        variables=LESS_GARBAGE_COLLECTION | {**(variables or {})},
        directory=directory,
    )


async def is_helm_3() -> bool:
    return (await asyncio.to_thread(programs.version_found, "helm"))[:1] == (3,)
