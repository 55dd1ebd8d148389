"""Helm charts, as objects of the stack or as a release that Helm keeps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Required, TypedDict, Unpack

from kubewright.sdk.components import ComponentBase
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.sources import Flag, KeywordResource, Location, Locations, Text

if TYPE_CHECKING:
    from kubewright.sdk.hints import JsonOutput


class Repository(TypedDict, total=False):
    repo: Input[str]
    username: Input[str]
    password: Input[str]
    caFile: Input[str]
    certFile: Input[str]
    keyFile: Input[str]


class PostRenderer(TypedDict, total=False):
    command: Required[Input[str]]
    args: Sequence[Input[str]]


class _HelmInputs(TypedDict, total=False):
    chart: Required[Location]
    """A folder, an archive, a URL, `repo/name` or `oci://...`."""
    version: Text
    devel: Flag
    name: Text
    """The release's name, if not the name in the program."""
    namespace: Text
    values: Input[Mapping[str, object]] | None
    value_yaml_files: Locations
    repository_opts: Repository | None
    dependency_update: Flag
    verify: Flag
    keyring: Location | None
    plain_http: Flag
    post_renderer: PostRenderer | None
    skip_crds: Flag
    skip_await: Flag


class ReleaseInputs(_HelmInputs, total=False):
    create_namespace: Flag
    description: Text
    lint: Flag
    atomic: Flag
    cleanup_on_fail: Flag
    force_update: Flag
    recreate_pods: Flag
    replace: Flag
    reset_values: Flag
    reuse_values: Flag
    max_history: Input[int] | None
    timeout: Input[int] | None
    """The timeout in seconds."""
    wait_for_jobs: Flag
    disable_crd_hooks: Flag
    disable_webhooks: Flag
    disable_openapi_validation: Flag
    render_subchart_notes: Flag
    postrender: Text


class _Helm(KeywordResource, ComponentBase):
    chart: Output[str]
    version: Output[str]
    name: Output[str]
    namespace: Output[str]
    values: "JsonOutput"


class Chart(_Helm):
    """A chart's objects, planned and applied like any others. Its hooks run."""

    _node_type, _keywords = "chart", _HelmInputs

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[_HelmInputs]) -> None:
        self._declare(name, opts, inputs)


class Release(_Helm):
    """A release that Helm itself installs and `helm list` shows."""

    _node_type, _keywords = "release", ReleaseInputs
    status: "JsonOutput"

    def __init__(self, name: str, /, *, opts: Options | None = None, **inputs: Unpack[ReleaseInputs]) -> None:
        self._declare(name, opts, inputs)
