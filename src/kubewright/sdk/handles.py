"""Handles, which a declaration returns and which refer to its node in the graph."""

from typing import TYPE_CHECKING, ClassVar, NoReturn, Self

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Ref
from kubewright.sdk.output import Output, refuse_assignment
from kubewright.sdk.type_info import TypeInfo
from kubewright.sdk.values import PRINTED_OUTPUT, Deferred

if TYPE_CHECKING:
    from kubewright.sdk.hints import JsonOutput


class Handle(Deferred):
    """A resource or component. Its attributes are Outputs. Passed as an input, it stands for the whole object."""

    _type_info: ClassVar[TypeInfo] = TypeInfo()
    _node: int

    @classmethod
    def _for_node(cls, node: int) -> Self:
        handle = cls.__new__(cls)
        handle._bind(node)
        return handle

    def _bind(self, node: int) -> None:
        self._node = node
        self._value = Ref(node)

    def __getitem__(self, wire_name: str, /) -> "JsonOutput":
        """Return any field by its JSON name, such as `apiVersion`."""
        return Output(self._value)[wire_name]  # type: ignore[return-value]

    def __repr__(self) -> str:
        return f"{PRINTED_OUTPUT} of a {type(self).__name__}>"

    if not TYPE_CHECKING:

        def __iter__(self) -> NoReturn:
            raise KubewrightError(f"a {type(self).__name__} cannot be looped over", remedy="Put it in a list.")

        def __getattr__(self, name):
            if name == "_node" or name == "_value":
                raise KubewrightError(f"{type(self).__name__}.__init__ must call super().__init__(name, opts=opts)")
            if name.startswith("_"):
                raise AttributeError(name)
            return self._output(name)

        def __setattr__(self, name, value):
            if not name.startswith("_") and name not in vars(self) and isinstance(getattr(self, name, None), Output):
                refuse_assignment(name)
            super().__setattr__(name, value)

    def _output(self, name: str) -> Output[object]:
        wire, type_info = self._type_info.field(name)
        return Output(Ref(self._node, (wire,)), type_info)


class AnyCluster(Handle):
    """A resource that can be given as `Options.cluster`."""


class Parent(Handle):
    """A resource that can be given as `Options.parent`."""
