"""What is known at run time of a value's type: just enough to turn `cluster_ip` into `clusterIP`."""

from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple, TypeAlias

from kubewright.graph.errors import KubewrightError, did_you_mean

SCALAR = ""
ANYTHING = "?"
EACH = "*"
"""Before another type: a list or map of it."""

Fields: TypeAlias = Mapping[str, tuple[str, str]]
"""By Python name, the wire name and the type."""


class Layout(NamedTuple):
    type: str = ANYTHING
    """One of the marks above, a shape's name, or `module:Shape`."""
    module: str = ""
    """The generated module that `type` is relative to. Its `_SHAPES` holds the Fields of each shape."""

    def item(self) -> "Layout":
        return Layout(self.type.removeprefix(EACH), self.module) if self.type.startswith(EACH) else Layout()

    def field(self, name: str) -> tuple[str, "Layout"]:
        """The wire name and layout of the field that Python calls `name`."""
        if self.type == ANYTHING:
            return name, self
        if self.type == SCALAR or self.type.startswith(EACH):
            raise NoSuchField(
                f"this Output has no field {name!r}",
                remedy=f"Index a list or map with [...], or use .apply(lambda value: value.{name}).",
            )
        other, _, shape = self.type.rpartition(":")
        module = import_module(other or self.module, self.module.rpartition(".")[0])
        fields: Fields = module._SHAPES[shape]
        if name not in fields:
            by_wire_name = [python for python, (wire, _) in fields.items() if wire == name]
            raise NoSuchField(f"{shape} has no field {name!r}", remedy=did_you_mean(name, by_wire_name or fields))
        wire, type_ = fields[name]
        return wire, Layout(type_, module.__name__)


class NoSuchField(KubewrightError, AttributeError):
    pass
