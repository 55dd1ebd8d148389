"""Components, which are resources that contain other resources."""

from abc import ABCMeta
from typing import TYPE_CHECKING, Self, TypeVar

from kubewright.graph import nodes
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.sdk.declaration import declare
from kubewright.sdk.handles import Parent
from kubewright.sdk.objects import AnyObject, Object
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.program import current
from kubewright.sdk.type_info import NoSuchField
from kubewright.sdk.values import to_value

K = TypeVar("K", bound=Object)


class ComponentBase(Parent):
    """The methods that built-in and user-defined components share."""

    if TYPE_CHECKING:
        resources: Output[list[Manifest]]
        """Every object in the component."""

    def get(self, kind: type[K], name: Input[str], /) -> K:
        """Return the component's object of this kind, by `name` or `namespace/name`. A wrong name fails the plan."""
        if not (isinstance(kind, type) and issubclass(kind, Object)):
            raise KubewrightError(
                "`get` takes a generated class, such as core.Service, and a name",
                remedy="For a kind with no class, use get_any(api_version, kind, name).",
            )
        return kind._for_node(self._child(kind._api_version, kind._kind, name))

    def get_any(self, api_version: str, kind: str, name: Input[str], /) -> AnyObject:
        """Like `get`, but for a kind that has no generated class."""
        return AnyObject._for_node(self._child(api_version, kind, name))

    def _child(self, api_version: str, kind: str, name: Input[str]) -> int:
        inputs = to_value({"apiVersion": api_version, "kind": kind, "name": name}, "get")
        return current().declare("child", name if isinstance(name, str) else kind, inputs, nodes.NO_OPTIONS, self._node)

    def _output(self, name: str) -> Output[object]:
        if name != "resources":
            raise NoSuchField(f"{type(self).__name__} has no attribute {name!r}")
        return super()._output(name)


class _ComponentMeta(ABCMeta):
    """Closes a component when its constructor returns, so that later declarations do not become its children."""

    if not TYPE_CHECKING:

        def __call__(cls, *args, **kwargs):
            open_components = current().open_components
            depth = len(open_components)
            try:
                component = super().__call__(*args, **kwargs)
            finally:
                del open_components[depth:]
            if "_node" not in vars(component):
                raise KubewrightError(f"{cls.__name__}.__init__ must call super().__init__(name, opts=opts)")
            return component


class Component(ComponentBase, metaclass=_ComponentMeta):
    """A group of resources that share options and can be depended on as one.

    Its children are what a subclass declares in `__init__`, and what is declared inside `with component:`.
    """

    def __init__(self, name: str, /, *, opts: Options | None = None) -> None:
        self._bind(declare("group", name, {}, opts, type(self).__name__))
        current().open_components.append(self._node)

    def __enter__(self) -> Self:
        current().open_components.append(self._node)
        return self

    def __exit__(self, *_: object) -> None:
        current().open_components.pop()
