"""A user's rule for plans."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source


class Policy(Struct, frozen=True):
    """A command that gets a plan's JSON on standard input, and refuses the plan by a non-zero exit code."""

    command: tuple[str, ...]
    directory: Path
    """Where it runs."""
    source: Source | None = None

    def __str__(self) -> str:
        return shlex.join(self.command)


def parse_policy(command: str | Sequence[str], directory: Path, source: Source | None = None) -> Policy:
    """A text is split into words as a shell would do it, but no shell runs it."""
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise KubewrightError(
            f"the policy {command!r} is not a valid command: {str(error).lower()}", source=source
        ) from None
    if not (isinstance(words, list | tuple) and words and all(isinstance(word, str) for word in words)):
        remedy = "Write a command such as `python policy.py`, or a list of its words as text."
        raise KubewrightError("a policy is empty, or is not a command", remedy=remedy, source=source)
    if operators := {"|", "||", "&&", ";"}.intersection(words if isinstance(command, str) else ()):
        # The rest of the line would become the first program's arguments, and so never be checked.
        remedy = "Put the commands in a script, or write `sh -c '...'`."
        message = f"the policy {command!r} contains {min(operators)}, but policies do not run in a shell"
        raise KubewrightError(message, remedy=remedy, source=source)
    return Policy(tuple(words), directory, source)
