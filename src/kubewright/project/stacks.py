"""A stack's settings, from `kubewright.<stack>.yaml` and from the `Pulumi.<stack>.yaml` that it may have."""

import re
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field, read_mapping_file
from kubewright.project.secrets import Reference

_PLACES = {"env": (), "file": (), "sops": ("key",), "object": ("namespace", "key")}
# To ignore one of these would send the stack somewhere that its author did not mean.
_REDIRECTS = ("kubernetes:kubeconfig", "kubernetes:cluster", "kubernetes:renderYamlToDirectory")


class Settings(Struct):
    context: str | None = None
    namespace: str | None = None
    config: dict[str, Json] = {}
    secrets: dict[str, Reference] = {}

    def under(self, other: "Settings") -> "Settings":
        """These settings, with those of `other` winning."""
        return Settings(
            other.context or self.context,
            other.namespace or self.namespace,
            {name: value for name, value in (self.config | other.config).items() if name not in other.secrets},
            {name: place for name, place in (self.secrets | other.secrets).items() if name not in other.config},
        )


def find_file(directory: Path, stem: str) -> Path | None:
    return next((file for end in ("yaml", "yml") if (file := directory / f"{stem}.{end}").is_file()), None)


def check_name(name: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}", name):
        remedy = "Use up to 100 ASCII letters, digits, hyphens, dots and underscores."
        raise KubewrightError(f"{name!r} cannot be the name of a {what}", remedy=remedy)
    return name


def check_namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?", name):
        remedy = "Use up to 63 lowercase ASCII letters and digits, with hyphens between them."
        raise KubewrightError(f"{name!r} cannot be the name of a namespace", remedy=remedy)
    return name


def read_stack(directory: Path, stack: str) -> Settings:
    if not (path := find_file(directory, f"kubewright.{check_name(stack, 'stack')}")):
        return Settings()
    file = read_mapping_file(path)
    check_keys(file, file.value, ("context", "namespace", "config", "secrets"))
    config, secrets = field(file, file.value, "config", dict), field(file, file.value, "secrets", dict)
    for name in secrets.keys() & config.keys():
        raise KubewrightError(f"{name} is under both config and secrets", source=file.source_of(config, name))
    return Settings(
        field(file, file.value, "context", str),
        field(file, file.value, "namespace", str),
        config,
        {name: _reference(file, secrets, name) for name in secrets},
    )


def read_pulumi_stack(directory: Path, project: str, stack: str) -> Settings:
    if not (path := find_file(directory, f"Pulumi.{check_name(stack, 'stack')}")):
        return Settings()
    file = read_mapping_file(path)
    if "environment" in file.value:
        remedy = f"Move its settings to kubewright.{stack}.yaml."
        raise KubewrightError("Pulumi ESC is not supported", remedy=remedy, source=file.source_at("environment"))
    check_keys(file, file.value, ("config", "secretsprovider", "encryptedkey", "encryptionsalt"))
    return pulumi_settings(file, field(file, file.value, "config", dict), project)


def pulumi_settings(file: Located, config: dict[str, Json], project: str) -> Settings:
    """Settings from keys such as `shop:replicas` and `kubernetes:context`."""
    settings = Settings(
        field(file, config, "kubernetes:context", str), field(file, config, "kubernetes:namespace", str)
    )
    for key, value in config.items():
        source, name = file.source_at("config", key), key.removeprefix(f"{project}:")
        if key in _REDIRECTS:
            remedy = "Choose the cluster with `context` in the stack file, --context or --kubeconfig."
            raise KubewrightError(f"{key} is not supported", remedy=remedy, source=source)
        if _holds_ciphertext(value):
            settings.secrets[name] = Reference(source=source)
        else:
            settings.config[name] = value
    return settings


def _holds_ciphertext(value: Json) -> bool:
    if isinstance(value, dict):
        return value.keys() == {"secure"} or any(map(_holds_ciphertext, value.values()))
    return isinstance(value, list) and any(map(_holds_ciphertext, value))


def _reference(file: Located, secrets: dict[str, Json], name: str) -> Reference:
    entry, source = secrets[name], file.source_of(secrets, name)
    places = [place for place in _PLACES if isinstance(entry, dict) and entry.get(place)]
    if len(places) != 1:
        remedy = "Write {env: VARIABLE}, {file: PATH} or {sops: PATH}. A secret's value never belongs in this file."
        raise KubewrightError(f"the secret {name} must name one place to read it from", remedy=remedy, source=source)
    check_keys(file, entry, (places[0], *_PLACES[places[0]]))
    if "object" in entry and not ("/" in str(entry["object"]) and entry.get("key")):
        remedy = "Write it like {object: secret/db, namespace: shop, key: stringData.password}."
        raise KubewrightError(f"the secret {name} must name an object and a key", remedy=remedy, source=source)
    return Reference(**{key: field(file, entry, key, str) for key in entry}, source=source)
