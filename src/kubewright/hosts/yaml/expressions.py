"""Compiles a program's YAML into graph values. `${...}` becomes a reference, and `fn::` becomes a call."""

from pathlib import Path
from typing import Protocol

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.functions import concat
from kubewright.graph.values import Default, Json, Ref, Secret, Value
from kubewright.hosts.yaml import interpolation
from kubewright.hosts.yaml.builtins import builtins
from kubewright.hosts.yaml.evaluation import call
from kubewright.hosts.yaml.interpolation import PropertyAccess
from kubewright.manifest.limits import MAX_BYTES, MIB
from kubewright.manifest.lines import Located
from kubewright.manifest.scalars import int_if_whole
from kubewright.project.fields import unknown_name_error

_BYTES_PER_ENTRY = 32
_SPECIAL_FORMS = ("secret", "unsecret", "default", "pulumiResourceName", "pulumiResourceType")
_UNSUPPORTED = {
    "invoke": "Functions of Pulumi's providers cannot run here. To read an object, use `get:`.",
    "stackreference": "Declare a pulumi:pulumi:StackReference, and read its `outputs`.",
    "stringasset": "Put inline values under `values`.",
    **dict.fromkeys(("filearchive", "remotearchive", "assetarchive"), "Nothing in Kubernetes takes an archive."),
}


class NameResolver(Protocol):
    def resolve(self, access: PropertyAccess, *, in_text: bool = False) -> Value: ...

    def describe(self, node: int) -> tuple[str, str]:
        """Return a resource's name and its type token."""


class Compiler:
    """Compiles the values of one program, and tracks its expanded size to stop runaway variables and components."""

    def __init__(self, file: Located, directory: Path) -> None:
        self.file = file
        self.size = 0
        self._builtins = builtins(directory)
        self._function_names = {name.lower(): name for name in (*self._builtins, *_SPECIAL_FORMS)}

    @property
    def is_too_large(self) -> bool:
        return self.size > MAX_BYTES

    def add_size(self, size: int) -> None:
        self.size += size
        if self.is_too_large:
            raise KubewrightError(f"the program expands to more than {MAX_BYTES // MIB} MiB, which is the limit")

    def compile(self, container: Json, key: str | int, names: NameResolver) -> Value:
        """Compile `container[key]`. The container must be part of the program's file."""
        raw = container[key]
        raw_type = type(raw)
        if raw_type is str:
            self.size += len(raw)
            return self._text(raw, names, self.file.source_of(container, key)) if "$" in raw else raw
        if raw_type is not dict and raw_type is not list:
            return int_if_whole(raw) if raw_type is float else raw
        self.size += _BYTES_PER_ENTRY * len(raw)
        if raw_type is list:
            return [self.compile(raw, index, names) for index in range(len(raw))]
        keys = "\n" + "\n".join(raw)
        if "\nfn::" in keys.lower():
            return self._function(raw, names)
        mapping = {name: self.compile(raw, name, names) for name in raw}
        return self._with_computed_keys(mapping, raw, names) if "$" in keys else mapping

    def _text(self, text: str, names: NameResolver, source: Source) -> Value:
        try:
            pieces = interpolation.parse(text)
            parts = [
                piece if isinstance(piece, str) else names.resolve(piece, in_text=len(pieces) > 1) for piece in pieces
            ]
        except KubewrightError as error:
            error.source = error.source or source
            raise
        return parts[0] if len(parts) == 1 else call(concat, parts, "text", source)

    def _with_computed_keys(self, mapping: dict[str, Value], raw: Json, names: NameResolver) -> Value:
        sources = [self.file.source_of(raw, key) for key in mapping]
        keys = [
            self._text(key, names, source) if "$" in key else key for key, source in zip(mapping, sources, strict=True)
        ]
        values = list(mapping.values())
        return call(lambda *known: dict(zip(map(concat, known), values, strict=True)), keys, "key", sources[0])

    def _function(self, raw: dict[str, Json], names: NameResolver) -> Value:
        key = next(key for key in raw if "fn::" in key.lower())
        source, name = self.file.source_of(raw, key), self._function_names.get(key[4:].lower())
        if len(raw) > 1:
            raise KubewrightError(f"{key} must be the only key of its mapping", source=source)
        if name is None:
            if remedy := _UNSUPPORTED.get("invoke" if ":" in key[4:] else key[4:].lower()):
                raise KubewrightError(f"{key} is not supported", remedy=remedy, source=source)
            raise unknown_name_error(
                "function", key, [f"fn::{known}" for known in self._function_names.values()], source
            )
        argument = self.compile(raw, key, names)
        if name in _SPECIAL_FORMS:
            return _special_form(name, argument, names, source)
        builtin = self._builtins[name]
        arguments = argument if len(builtin.argument_types) > 1 else [argument]
        if not isinstance(arguments, list) or len(arguments) != len(builtin.argument_types):
            raise KubewrightError(f"takes {builtin.usage}", subject=key, source=source)
        result = call(builtin.apply, arguments, key, source)
        self.add_size(len(result) if isinstance(result, str | list) else 0)
        return result


def _special_form(name: str, argument: Value, names: NameResolver, source: Source) -> Value:
    """Compile a function that works on its argument's expression instead of its value."""
    match name, argument:
        case "secret" | "unsecret", _:
            return Secret(argument, hidden=name == "secret")
        case "default", [value, fallback]:
            return Default(value, fallback)
        case "pulumiResourceName", Ref(node, ()):
            return names.describe(node)[0]
        case "pulumiResourceType", Ref(node, ()):
            return names.describe(node)[1]
    usage = "[value, fallback]" if name == "default" else "a resource, such as ${web}"
    raise KubewrightError(f"takes {usage}", subject=f"fn::{name}", source=source)
