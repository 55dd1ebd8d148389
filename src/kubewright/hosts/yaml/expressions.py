"""From what a program's author wrote to values: `${...}` and `fn::` become references and calls."""

from pathlib import Path
from typing import Protocol

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.functions import concat
from kubewright.graph.values import Default, Json, Ref, Secret, Value
from kubewright.hosts.yaml import interpolation
from kubewright.hosts.yaml.builtins import builtins
from kubewright.hosts.yaml.evaluation import call
from kubewright.hosts.yaml.interpolation import Access
from kubewright.manifest.limits import MAX_BYTES, MIB
from kubewright.manifest.lines import Located
from kubewright.manifest.scalars import whole
from kubewright.project.fields import unknown

_ENTRY_BYTES = 32
_SPECIAL_FORMS = ("secret", "unsecret", "default", "pulumiResourceName", "pulumiResourceType")
_UNSUPPORTED = {
    "invoke": "Functions of Pulumi's providers cannot run here. To read an object, use `get:`.",
    "stackreference": "Pass the other stack's `kubewright output` in as config.",
    "stringasset": "Put inline values under `values`.",
    **dict.fromkeys(("filearchive", "remotearchive", "assetarchive"), "Nothing in Kubernetes takes an archive."),
}


class Names(Protocol):
    def resolve(self, access: Access) -> Value: ...

    def describe(self, node: int) -> tuple[str, str]:
        """A resource's name and type token."""


class Compiler:
    """Serves a whole program, and keeps count of how large its variables and components have made it."""

    def __init__(self, file: Located, directory: Path) -> None:
        self.file = file
        self.size = 0
        self._builtins = builtins(directory)
        self._spellings = {name.lower(): name for name in (*self._builtins, *_SPECIAL_FORMS)}

    @property
    def is_too_large(self) -> bool:
        return self.size > MAX_BYTES

    def grow(self, size: int) -> None:
        self.size += size
        if self.is_too_large:
            raise KubewrightError(f"the program expands to more than {MAX_BYTES // MIB} MiB, which is the limit")

    def compile(self, container: Json, key: str | int, names: Names) -> Value:
        """The value of `container[key]`, which is part of the file."""
        written = container[key]
        kind = type(written)
        if kind is str:
            self.size += len(written)
            return self._text(written, names, self.file.source_of(container, key)) if "$" in written else written
        if kind is not dict and kind is not list:
            return whole(written) if kind is float else written
        self.size += _ENTRY_BYTES * len(written)
        if kind is list:
            return [self.compile(written, index, names) for index in range(len(written))]
        keys = "\n" + "\n".join(written)
        if "\nfn::" in keys.lower():
            return self._function(written, names)
        mapping = {name: self.compile(written, name, names) for name in written}
        return self._with_computed_keys(mapping, written, names) if "$" in keys else mapping

    def _text(self, text: str, names: Names, source: Source) -> Value:
        try:
            parts = [part if isinstance(part, str) else names.resolve(part) for part in interpolation.parse(text)]
        except KubewrightError as error:
            error.source = error.source or source
            raise
        return parts[0] if len(parts) == 1 else call(concat, parts, "text", source)

    def _with_computed_keys(self, mapping: dict[str, Value], written: Json, names: Names) -> Value:
        sources = [self.file.source_of(written, key) for key in mapping]
        keys = [self._text(key, names, at) if "$" in key else key for key, at in zip(mapping, sources, strict=True)]
        values = list(mapping.values())
        return call(lambda *known: dict(zip(map(concat, known), values, strict=True)), keys, "key", sources[0])

    def _function(self, written: dict[str, Json], names: Names) -> Value:
        key = next(key for key in written if "fn::" in key.lower())
        source, name = self.file.source_of(written, key), self._spellings.get(key[4:].lower())
        if len(written) > 1:
            raise KubewrightError(f"{key} must be the only key of its mapping", source=source)
        if name is None:
            if remedy := _UNSUPPORTED.get("invoke" if ":" in key[4:] else key[4:].lower()):
                raise KubewrightError(f"{key} is not supported", remedy=remedy, source=source)
            raise unknown("function", key, [f"fn::{known}" for known in self._spellings.values()], source)
        argument = self.compile(written, key, names)
        if name in _SPECIAL_FORMS:
            return _special_form(name, argument, names, source)
        builtin = self._builtins[name]
        arguments = argument if len(builtin.takes) > 1 else [argument]
        if not isinstance(arguments, list) or len(arguments) != len(builtin.takes):
            raise KubewrightError(f"takes {builtin.usage}", subject=key, source=source)
        result = call(builtin.apply, arguments, key, source)
        self.grow(len(result) if isinstance(result, str | list) else 0)
        return result


def _special_form(name: str, argument: Value, names: Names, source: Source) -> Value:
    """A function that needs its argument unevaluated."""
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
