"""Secret settings. A stack file only says where each one is; it is read when a run needs it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source
from kubewright.manifest.parser import decode_text
from kubewright.manifest.serializer import to_json
from kubewright.manifest.sources import read_location

_PREFIX = "KUBEWRIGHT_SECRET_"


class SecretReference(Struct, frozen=True):
    """Where a secret setting is read from.

    One of `env`, `file`, `sops` and `object` is set. None of them is set for a value that only Pulumi can decrypt.
    """

    env: str | None = None
    file: str | None = None
    sops: str | None = None
    object: str | None = None
    """An object in the stack's cluster, as KIND/NAME."""
    namespace: str | None = None
    key: str | None = None
    """The value's path in the object, or in the SOPS file if that is not the setting's name."""
    source: Source | None = None

    def __str__(self) -> str:
        if self.object:
            return f"the live {self.object}" + (f" in the namespace {self.namespace}" if self.namespace else "")
        if self.env:
            return f"the environment variable {self.env}"
        return f"the file {self.file}" if self.file else f"the SOPS file {self.sops}" if self.sops else "Pulumi"


def variable_for(name: str) -> str:
    """Return the name of the environment variable that overrides a secret setting."""
    return _PREFIX + re.sub("[^A-Z0-9]", "_", name.upper())


def from_environment(known_names: list[str]) -> dict[str, SecretReference]:
    """Return a secret setting for each KUBEWRIGHT_SECRET_ variable.

    A variable sets the known settings that map to its name. If there is none, it defines a new setting.
    """
    found: dict[str, SecretReference] = {}
    for variable in os.environ:
        if variable.startswith(_PREFIX):
            names = [name for name in known_names if variable_for(name) == variable]
            suffix = variable.removeprefix(_PREFIX)
            found |= dict.fromkeys(
                names or [suffix.lower() if suffix.isupper() else suffix], SecretReference(env=variable)
            )
    return found


def read_secret(
    name: str, reference: SecretReference | None, directory: Path, read_live: Callable[[SecretReference], str]
) -> str:
    variable = variable_for(name)
    how_to_supply = f"Set {variable}, or run `kubewright config set {name}` with --env, --file or --sops."
    if variable in os.environ:
        reference = SecretReference(env=variable)
    if reference is None:
        raise KubewrightError(f"the secret setting {name} is not set", remedy=how_to_supply)
    if not (reference.env or reference.file or reference.sops or reference.object):
        message = f"the secret setting {name} is encrypted by Pulumi"
        raise KubewrightError(message, remedy=how_to_supply, source=reference.source)
    try:
        value = _read(name, reference, directory, read_live)
    except KubewrightError as error:
        message = f"{error.source}: {error.message}" if error.source else error.message
        remedy = error.remedy or (how_to_supply if reference.object else None)
        raise KubewrightError(message, remedy=remedy, source=reference.source, subject=f"secret {name}") from None
    # A failed export leaves an empty file, and CI systems give an empty variable for a secret that they withhold.
    if not value.strip():
        place = f"{reference.key or name} in {reference}" if reference.sops or reference.object else reference
        raise KubewrightError(
            f"{place} {'holds only whitespace' if value else 'is empty'}",
            remedy="Put the value there. If it is meant to be empty, write that in the program instead.",
            source=reference.source,
            subject=f"secret {name}",
        )
    return value


def _read(name: str, reference: SecretReference, directory: Path, read_live: Callable[[SecretReference], str]) -> str:
    if reference.env:
        if reference.env not in os.environ:
            raise KubewrightError(f"{reference} is not set", remedy="Export it before you run kubewright.")
        return os.environ[reference.env]
    if reference.file:
        return _without_final_newline(decode_text(read_location(reference.file, directory), reference.file))
    if reference.sops:
        return _from_sops(directory / reference.sops.replace("\\", "/"), reference.key or name)
    return read_live(reference)


def _without_final_newline(text: str) -> str:
    """Drop the line break that editors add to a one-line password. Longer text, such as a PEM file, keeps it."""
    return text[:-1] if text.find("\n") == len(text) - 1 else text


def _from_sops(file: Path, key: str) -> str:
    from kubewright.graph import fieldpath
    from kubewright.tools import programs
    from kubewright.tools.blocking_process import run_captured

    extract = "".join(f"[{to_json(step).decode()}]" for step in fieldpath.parse(key))
    command = [str(programs.find("sops")), "--decrypt", "--extract", extract, str(file.absolute())]
    result = run_captured(command)
    if result.returncode:
        raise KubewrightError(
            f"sops cannot read {key} from {file.name}: {result.stderr.decode(errors='replace').strip()}"
        )
    if result.stdout.strip() == b"null":  # This is how sops prints a key that has no value.
        raise KubewrightError(f"{key} in the SOPS file {file.name} is null", remedy="Put the value there.")
    try:
        return bytes(result.stdout).decode()
    except UnicodeDecodeError:
        raise KubewrightError(f"{key} in {file.name} is not text", remedy="Store it as base64.") from None
