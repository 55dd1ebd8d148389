"""Clusters, and the components that bring in manifests and kustomizations."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import ClassVar, Required, TypeAlias, TypedDict, Unpack

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.nodes import NodeType
from kubewright.sdk.components import ComponentBase
from kubewright.sdk.declaration import declare
from kubewright.sdk.handles import AnyCluster, Handle
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.type_info import NoSuchField

Text: TypeAlias = Input[str] | None
Flag: TypeAlias = Input[bool] | None
Location: TypeAlias = Input[str] | PurePath
"""A URL, or a path relative to the project."""
Locations: TypeAlias = Sequence[Location] | Output[Sequence[str]] | None


class KeywordResource(Handle):
    """A resource whose inputs are the keys of a TypedDict. They are sent in camelCase, and can be read as Outputs."""

    _node_type: ClassVar[NodeType]
    _keywords: ClassVar[type]

    def _declare(self, name: str, opts: Options | None, keywords: Mapping[str, object]) -> None:
        inputs = {self._wire_name(key): _paths_as_text(value) for key, value in keywords.items() if value is not None}
        if missing := [key for key in vars(self._keywords)["__required_keys__"] if keywords.get(key) is None]:
            raise KubewrightError(f"{type(self).__name__} needs `{missing[0]}`")
        self._bind(declare(self._node_type, name, inputs, opts, type(self).__name__))

    def _output(self, name: str) -> Output[object]:
        return self[name if name in ("resources", "status") else self._wire_name(name)]

    def _wire_name(self, keyword: str) -> str:
        known = self._keywords.__annotations__
        if keyword not in known:
            raise NoSuchField(f"{type(self).__name__} has no input {keyword!r}", remedy=did_you_mean(keyword, known))
        first, *rest = keyword.split("_")
        return first + "".join("CRD" if word == "crd" else word.capitalize() for word in rest)


def _paths_as_text(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_paths_as_text(item) for item in value]
    return value.as_posix() if isinstance(value, PurePath) else value


class ClusterInputs(TypedDict, total=False):
    kubeconfig: Location | None
    """A path, or the file's text."""
    context: Text
    namespace: Text
    """The namespace of objects that name none."""


class Cluster(KeywordResource, AnyCluster):
    """Another kubeconfig or context, for `Options.cluster`."""

    _node_type, _keywords = "cluster", ClusterInputs

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[ClusterInputs]) -> None:
        self._declare(name, opts, inputs)


class ConfigFileInputs(TypedDict, total=False):
    file: Required[Location]


class ConfigFile(KeywordResource, ComponentBase):
    """The objects in one manifest file or URL."""

    _node_type, _keywords = "configFile", ConfigFileInputs
    file: Output[str]

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[ConfigFileInputs]) -> None:
        self._declare(name, opts, inputs)


class ConfigGroupInputs(TypedDict, total=False):
    files: Locations
    """Files, folders, globs and URLs."""
    yaml: Text
    objs: Input[Sequence[Mapping[str, object]]] | None


class ConfigGroup(KeywordResource, ComponentBase):
    """The objects in any mix of files, YAML text and dicts."""

    _node_type, _keywords = "configGroup", ConfigGroupInputs
    files: Output[list[str]]
    yaml: Output[str]
    objs: Output[list[dict[str, object]]]

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[ConfigGroupInputs]) -> None:
        self._declare(name, opts, inputs)


class DirectoryInputs(TypedDict, total=False):
    directory: Required[Location]
    """A folder or a git URL."""
    namespace: Text
    enable_plugins: Flag
    """Allow the kustomization to run plugins, which are programs."""


class Directory(KeywordResource, ComponentBase):
    """The objects that a kustomization builds."""

    _node_type, _keywords = "directory", DirectoryInputs
    directory: Output[str]
    namespace: Output[str]

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[DirectoryInputs]) -> None:
        self._declare(name, opts, inputs)
