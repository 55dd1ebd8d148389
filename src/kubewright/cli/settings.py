"""The settings that `--config` gives for one run."""

from collections.abc import Sequence
from pathlib import Path

import click

from kubewright.cli.views.notices import warn
from kubewright.cli.views.safety import one_line
from kubewright.graph.config import from_argument
from kubewright.graph.errors import did_you_mean
from kubewright.graph.values import Json
from kubewright.project.files import has_project, load_project
from kubewright.project.stacks import PINS, UNSUPPORTED_TARGET_KEYS


def given_settings(assignments: Sequence[str], directory: Path, stack: str) -> dict[str, Json]:
    """Of two values for one name, the later one wins."""
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (name and equals):  # It may be a secret, so it is not quoted.
            raise click.UsageError("--config takes NAME=VALUE.")
        if _looks_like_target(name, directory, stack):
            raise click.UsageError(
                f"--config {name} does not choose where the stack runs: use -n, --context or --kubeconfig. "
                "If the program reads a setting of this name, declare it under `config` in the project file."
            )
        settings[name] = from_argument(text)
    if settings and has_project(directory):
        project = load_project(directory, stack)
        known = {*project.config, *project.secrets, *project.declared_settings}
        for name in settings:  # A program may read a setting that no file names, so this is no error.
            if name not in known and (hint := did_you_mean(name, known)):
                warn(one_line(f"--config {name}: the stack has no such setting. {hint}"))
    return settings


def _looks_like_target(name: str, directory: Path, stack: str) -> bool:
    if name not in (*PINS, *UNSUPPORTED_TARGET_KEYS):
        return False
    return name != PINS.get(name) or not (has_project(directory) and load_project(directory, stack).has_setting(name))
