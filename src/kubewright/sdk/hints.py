"""The types that generated stubs are written in. At run time, every Output is a plain `Output`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from kubewright.sdk.generated import ClusterResource
from kubewright.sdk.objects import Object, Resource
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output

__all__ = ["ClusterResource", "Input", "Object", "Options", "Output", "Resource"]

Given = TypeVar("Given")
Known = TypeVar("Known")
Item = TypeVar("Item")

List: TypeAlias = Sequence[Given] | Output[Sequence[Known]]
Map: TypeAlias = Mapping[str, Given] | Output[Mapping[str, Known]]
Fields: TypeAlias = dict[str, Any]
"""An object as a callback receives it: plain JSON with the API's field names."""
OpenFields: TypeAlias = Mapping[str, Any]


class ListOutput(Output[list[Known]], Generic[Item, Known]):
    if TYPE_CHECKING:

        def __getitem__(self, index: int, /) -> Item: ...  # type: ignore[override]


class MapOutput(Output[dict[str, Known]], Generic[Item, Known]):
    if TYPE_CHECKING:

        def __getitem__(self, key: str, /) -> Item: ...  # type: ignore[override]


class JsonOutput(Output[Any]):
    """A value with no schema. Its fields have their JSON names."""

    if TYPE_CHECKING:

        def __getattr__(self, wire_name: str) -> "JsonOutput": ...
        def __getitem__(self, key: str | int, /) -> "JsonOutput": ...
