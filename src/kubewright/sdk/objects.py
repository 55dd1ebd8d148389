"""Kubernetes objects that a program creates, patches or reads, of generated kinds or of any other kind."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import NodeType
from kubewright.graph.values import Ref
from kubewright.sdk.declaration import declare
from kubewright.sdk.handles import Handle
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.type_info import NoSuchField, TypeInfo

if TYPE_CHECKING:
    from kubewright.sdk.hints import JsonOutput

_META = TypeInfo("kubewright.k8s.meta.v1:ObjectMeta")


class Resource(Handle):
    """The base of generated classes, whose stubs give the types of the keywords and attributes."""

    _node_type: ClassVar[NodeType]
    _open: ClassVar[bool] = False

    def __init__(self, name: str, /, *, opts: Options | None = None, **fields: object) -> None:
        self._bind(declare(self._node_type, name, self._inputs(fields), opts, type(self).__name__))

    @classmethod
    def _inputs(cls, fields: Mapping[str, object]) -> dict[str, object]:
        return {cls._wire_name(name): value for name, value in fields.items()}

    @classmethod
    def _wire_name(cls, name: str) -> str:
        try:
            return cls._type_info.field(name)[0]
        except NoSuchField:
            if cls._open:
                return name
            raise


class Object(Resource):
    """An object of a generated kind."""

    _node_type = "object"
    _api_version: ClassVar[str]
    _kind: ClassVar[str]

    @classmethod
    def read(cls, name: Input[str], /, *, namespace: Input[str] | None = None, opts: Options | None = None) -> Self:
        """Refer to an existing object. kubewright reads it and never changes it."""
        return cls._for_node(_read(cls._api_version, cls._kind, name, namespace, opts))

    if not TYPE_CHECKING:  # Each kind's stub declares this method with its own types.

        @classmethod
        def patch(cls, name, /, *, opts=None, **fields):
            return cls._for_node(declare("patch", name, _with_default_name(cls._inputs(fields), name), opts, cls._kind))

    @classmethod
    def _inputs(cls, fields: Mapping[str, object]) -> dict[str, object]:
        if reserved := fields.keys() & {"api_version", "kind"}:
            raise KubewrightError(
                f"{cls._kind} sets `{min(reserved)}` itself",
                remedy="Leave it out, or use kw.CustomResource to set your own.",
            )
        return _manifest(cls._api_version, cls._kind, super()._inputs(fields))


class AnyObject(Handle):
    """An object of any kind. The fields of `metadata` are typed, and all others have their JSON names."""

    if TYPE_CHECKING:
        from kubewright.k8s.meta.v1 import ObjectMeta_Output

        api_version: Output[str]
        kind: Output[str]
        metadata: ObjectMeta_Output

        def __getattr__(self, name: str) -> "JsonOutput": ...

    def _output(self, name: str) -> Output[object]:
        if name == "metadata":
            return Output(Ref(self._node, (name,)), _META)
        return super()._output("apiVersion" if name == "api_version" else name)


class CustomResource(AnyObject):
    """An object of any apiVersion and kind. Other keywords, such as `spec`, are its fields, by their JSON names."""

    def __init__(self, name: str, /, *, api_version: str, kind: str, opts: Options | None = None, **fields: object):
        self._bind(declare("object", name, _manifest(api_version, kind, fields), opts, kind))

    @classmethod
    def read(
        cls,
        name: Input[str],
        /,
        *,
        api_version: str,
        kind: str,
        namespace: Input[str] | None = None,
        opts: Options | None = None,
    ) -> Self:
        """Refer to an existing object. kubewright reads it and never changes it."""
        return cls._for_node(_read(api_version, kind, name, namespace, opts))


class Patch(AnyObject):
    """Some fields of an object that the stack does not own. Removing the patch restores them.

    A generated kind has a typed form of this, as in `Deployment.patch(...)`.
    """

    def __init__(self, name: str, /, *, api_version: str, kind: str, opts: Options | None = None, **fields: object):
        self._bind(declare("patch", name, _with_default_name(_manifest(api_version, kind, fields), name), opts, kind))


def _manifest(api_version: str, kind: str, fields: Mapping[str, object]) -> dict[str, object]:
    return {"apiVersion": api_version, "kind": kind, "metadata": {}, **fields}


def _with_default_name(manifest: dict[str, object], name: str) -> dict[str, object]:
    metadata = manifest["metadata"]
    return manifest | {"metadata": {"name": name, **metadata}} if isinstance(metadata, Mapping) else manifest


def _read(api_version: str, kind: str, name: Input[str], namespace: Input[str] | None, opts: Options | None) -> int:
    metadata = {"name": name} if namespace is None else {"name": name, "namespace": namespace}
    manifest = _manifest(api_version, kind, {"metadata": metadata})
    return declare("read", name if isinstance(name, str) else kind, manifest, opts, kind)
