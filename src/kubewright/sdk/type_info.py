"""The type information that Outputs carry at run time. It is just enough to turn `cluster_ip` into `clusterIP`."""

from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple, TypeAlias

from kubewright.graph.errors import KubewrightError, did_you_mean

SCALAR = ""
UNTYPED = "?"
COLLECTION_PREFIX = "*"
"""Put before another type, this marks a list or map of that type."""

Fields: TypeAlias = Mapping[str, tuple[str, str]]
"""Maps each field's Python name to its JSON name and its type."""


class TypeInfo(NamedTuple):
    type: str = UNTYPED
    """One of the markers above, a shape's name, or `module:Shape`."""
    module: str = ""
    """The generated module that `type` is relative to. Its `_SHAPES` holds the Fields of each shape."""

    def item(self) -> "TypeInfo":
        if not self.type.startswith(COLLECTION_PREFIX):
            return TypeInfo()
        return TypeInfo(self.type.removeprefix(COLLECTION_PREFIX), self.module)

    def field(self, name: str) -> tuple[str, "TypeInfo"]:
        """Return the JSON name and the type of the field that Python calls `name`."""
        if self.type == UNTYPED:
            return name, self
        if self.type == SCALAR or self.type.startswith(COLLECTION_PREFIX):
            raise NoSuchField(
                f"this Output has no field {name!r}",
                remedy=f"Index a list or map with [...], or use .apply(lambda value: value.{name}).",
            )
        other_module, _, shape = self.type.rpartition(":")
        module = import_module(other_module or self.module, self.module.rpartition(".")[0])
        fields: Fields = module._SHAPES[shape]
        if name not in fields:
            by_wire_name = [python for python, (wire, _) in fields.items() if wire == name]
            raise NoSuchField(f"{shape} has no field {name!r}", remedy=did_you_mean(name, by_wire_name or fields))
        wire, type_ = fields[name]
        return wire, TypeInfo(type_, module.__name__)


class NoSuchField(KubewrightError, AttributeError):
    pass
