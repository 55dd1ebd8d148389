"""What a Chart or a Release is given. The names are Pulumi's."""

import re
from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path

from msgspec import Struct, field

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.secrets import Redactor, Shape, secret_paths
from kubewright.graph.values import Json, Manifest
from kubewright.graph.values import Path as FieldPath
from kubewright.manifest.parser import Parser
from kubewright.manifest.scalars import KUBERNETES
from kubewright.manifest.sources import describe_location, read_location

_RELEASE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LONGEST_NAME = 53


class Repository(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    repo: str = ""
    username: str = ""
    password: str = ""
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""


class PostRenderer(Struct, forbid_unknown_fields=True):
    command: str
    args: list[str] = []

    def command_line(self, directory: Path) -> list[str | Path]:
        """A command with a slash is relative to the program; any other is found on PATH."""
        return [(directory / self.command).absolute() if "/" in self.command else self.command, *self.args]


class ChartInputs(Struct, rename="camel"):
    chart: str
    version: str = ""
    devel: bool = False
    name: str = ""
    namespace: str = ""
    values: dict[str, Json] = {}
    value_yaml_files: list[str] = []
    set: list[str] = []
    """Helm's K=V, from the command line."""
    repository_opts: Repository = Repository()
    dependency_update: bool = False
    verify: bool = False
    keyring: str = ""
    plain_http: bool = False
    post_renderer: PostRenderer | None = None
    skip_crds: bool = False
    skip_await: bool | None = None
    resource_prefix: str = ""
    """Pulumi's; a name in the program is no part of an identity."""
    include_hooks: bool = False
    """Makes `render` print the hooks too."""

    def release_name(self, default: str) -> str:
        name = self.name or default
        if len(name) > _LONGEST_NAME or not _RELEASE_NAME.fullmatch(name):
            raise KubewrightError(
                f"{name!r} is not a valid release name",
                remedy=f"Use up to {_LONGEST_NAME} lowercase letters, digits, - and ., or set the input `name`.",
            )
        return name

    def guard_secrets(self, secrets: Redactor) -> None:
        secrets.add(self.repository_opts.password)
        if any(map(secrets.finds, [*self.set, *(self.post_renderer.args if self.post_renderer else ())])):
            raise KubewrightError(
                "a secret in `set` or in a post-renderer's arguments would show on a command line",
                remedy="Give it in `values`.",
            )

    def merged_values(self, directory: Path, reused: Manifest | None = None) -> Manifest:
        """The files in order, then `values`. A null stays, since it tells Helm to drop the chart's default."""
        layers = [layer for location in self.value_yaml_files for layer in _read_values(location, directory)]
        merged: Manifest = reduce(_merged, [*layers, self.values], reused or {})
        return merged


class ReleaseInputs(ChartInputs, rename="camel"):
    create_namespace: bool = False
    description: str = ""
    lint: bool = False
    atomic: bool = False
    cleanup_on_fail: bool = False
    force_update: bool = False
    reset_values: bool = False
    reuse_values: bool = False
    max_history: int | None = None
    timeout: int | None = None
    wait_for_jobs: bool = False
    disable_webhooks: bool = False
    """Pulumi's word for `--no-hooks`."""
    disable_openapi_validation: bool = False
    render_subchart_notes: bool = False
    postrender: str = ""
    # These no longer mean anything to Helm, or are what it does anyway.
    replace: bool = False
    allow_null_values: bool = False
    disable_crd_hooks: bool = field(default=False, name="disableCRDHooks")
    recreate_pods: bool = False

    @property
    def renderer(self) -> PostRenderer | None:
        return self.post_renderer or (PostRenderer(self.postrender) if self.postrender else None)


def secret_parts(values: Manifest, secret_inputs: Collection[Shape]) -> list[FieldPath]:
    """The paths in the merged values that came from secret parts of the input `values`."""
    return list(secret_paths(values, secret_inputs, ("values",)))


def _read_values(location: str, directory: Path) -> Iterator[Manifest]:
    """Helm merges the documents of a values file, in order."""
    parser = Parser(describe_location(location), KUBERNETES)
    for chunk in parser.split(read_location(location, directory)):
        values = parser.parse(chunk)
        if not isinstance(values, dict | None):
            raise KubewrightError("a values file must hold a mapping", source=Source(parser.origin, chunk.content_line))
        yield values or {}


def _merged(base: Json, over: Json) -> Json:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return over
