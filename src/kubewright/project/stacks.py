"""A stack's settings, from `kubewright.<stack>.yaml` and from the `Pulumi.<stack>.yaml` that it may have."""

import re
from pathlib import Path

from msgspec import Struct

from kubewright.graph.config import readings
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field, read_mapping_file, read_settings
from kubewright.project.secrets import SecretReference

_NAME = r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}"
_EXTRA_KEYS_BY_SECRET_SOURCE = {"env": (), "file": (), "sops": ("key",), "object": ("namespace", "key")}
# These Pulumi settings choose the target, so ignoring one would deploy to the wrong place.
UNSUPPORTED_TARGET_KEYS = ("kubernetes:kubeconfig", "kubernetes:cluster", "kubernetes:renderYamlToDirectory")
PINS = {
    "context": "context",
    "namespace": "namespace",
    "kubernetes:context": "context",
    "kubernetes:namespace": "namespace",
}
"""The names that choose where a stack runs, each with its key in the stack file."""


class StackSettings(Struct):
    context: str | None = None
    namespace: str | None = None
    config: dict[str, Json] = {}
    secrets: dict[str, SecretReference] = {}

    def overridden_by(self, other: "StackSettings") -> "StackSettings":
        """Merge two sets of settings. Those of `other` win."""
        return StackSettings(
            other.context or self.context,
            other.namespace or self.namespace,
            {name: value for name, value in (self.config | other.config).items() if name not in other.secrets},
            {name: reference for name, reference in (self.secrets | other.secrets).items() if name not in other.config},
        )


def find_file(directory: Path, stem: str) -> Path | None:
    return next((file for suffix in ("yaml", "yml") if (file := directory / f"{stem}.{suffix}").is_file()), None)


def stacks_with_files(directory: Path, *, pulumi: bool) -> list[str]:
    """The names of the stacks that have a file in a project's folder. `pulumi` counts Pulumi's stack files too."""
    pattern = re.compile(rf"(?:{'kubewright|Pulumi' if pulumi else 'kubewright'})\.({_NAME})\.ya?ml")
    matches = (pattern.fullmatch(file.name) for file in directory.glob("*.*.y*ml") if file.is_file())
    return sorted({match[1] for match in matches if match})


def check_name(name: str, what: str) -> str:
    if not re.fullmatch(_NAME, name):
        remedy = "Use up to 100 ASCII letters, digits, hyphens, dots and underscores."
        raise KubewrightError(f"{name!r} cannot be the name of a {what}", remedy=remedy)
    return name


def check_namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?", name):
        remedy = "Use up to 63 lowercase ASCII letters and digits, with hyphens between them."
        raise KubewrightError(f"{name!r} cannot be the name of a namespace", remedy=remedy)
    return name


def read_stack(directory: Path, stack: str) -> StackSettings:
    if not (path := find_file(directory, f"kubewright.{check_name(stack, 'stack')}")):
        return StackSettings()
    file = read_mapping_file(path)
    check_keys(file, file.value, ("context", "namespace", "config", "secrets"))
    config, secrets = field(file, file.value, "config", dict), field(file, file.value, "secrets", dict)
    for name in secrets.keys() & config.keys():
        remedy = "Remove one of the two entries."
        raise KubewrightError(
            f"{name} is under both config and secrets", remedy=remedy, source=file.source_of(config, name)
        )
    return StackSettings(
        field(file, file.value, "context", str),
        field(file, file.value, "namespace", str),
        read_settings(path),
        {name: _reference(file, secrets, name) for name in secrets},
    )


def read_pulumi_stack(directory: Path, project: str, stack: str) -> StackSettings:
    if not (path := find_file(directory, f"Pulumi.{check_name(stack, 'stack')}")):
        return StackSettings()
    file = read_mapping_file(path)
    if "environment" in file.value:
        remedy = f"Move its settings to kubewright.{stack}.yaml."
        raise KubewrightError("Pulumi ESC is not supported", remedy=remedy, source=file.source_at("environment"))
    check_keys(file, file.value, ("config", "secretsprovider", "encryptedkey", "encryptionsalt"))
    return pulumi_settings(file, read_settings(path), project)


def pulumi_settings(file: Located, config: dict[str, Json], project: str) -> StackSettings:
    """Read Pulumi-style keys, such as `shop:replicas` and `kubernetes:context`."""
    plain = {key: readings(value)[0] for key, value in config.items()}
    settings = StackSettings(
        field(file, plain, "kubernetes:context", str), field(file, plain, "kubernetes:namespace", str)
    )
    for key, value in config.items():
        source, name = file.source_at("config", key), key.removeprefix(f"{project}:")
        if key in UNSUPPORTED_TARGET_KEYS:
            remedy = "Choose the cluster with `context` in the stack file, --context or --kubeconfig."
            raise KubewrightError(f"{key} is not supported", remedy=remedy, source=source)
        if _holds_ciphertext(plain[key]):
            settings.secrets[name] = SecretReference(source=source)
        else:
            settings.config[name] = value
    return settings


def _holds_ciphertext(value: Json) -> bool:
    if isinstance(value, dict):
        return value.keys() == {"secure"} or any(map(_holds_ciphertext, value.values()))
    return isinstance(value, list) and any(map(_holds_ciphertext, value))


def _reference(file: Located, secrets: dict[str, Json], name: str) -> SecretReference:
    entry, source = secrets[name], file.source_of(secrets, name)
    source_keys = [key for key in _EXTRA_KEYS_BY_SECRET_SOURCE if isinstance(entry, dict) and entry.get(key)]
    if len(source_keys) != 1:
        remedy = "Write {env: VARIABLE}, {file: PATH} or {sops: PATH}. A secret's value never belongs in this file."
        raise KubewrightError(f"the secret {name} must name one place to read it from", remedy=remedy, source=source)
    check_keys(file, entry, (source_keys[0], *_EXTRA_KEYS_BY_SECRET_SOURCE[source_keys[0]]))
    if "object" in entry and not ("/" in str(entry["object"]) and entry.get("key")):
        remedy = "Write it like {object: secret/db, namespace: shop, key: stringData.password}."
        raise KubewrightError(f"the secret {name} must name an object and a key", remedy=remedy, source=source)
    return SecretReference(**{key: field(file, entry, key, str) for key in entry}, source=source)
