"""The kubeconfig file format, and how several files merge."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct, field

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_yaml
from kubewright.manifest.limits import MAX_BYTES

T = TypeVar("T")


class ExecEnvVar(Struct):
    name: str
    value: str = ""


class ExecConfig(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[ExecEnvVar] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class AuthProvider(Struct):
    name: str
    config: dict[str, str] = {}


class Extension(Struct):
    name: str
    extension: Json = None


class ClusterConfig(Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class UserConfig(Struct, rename="kebab"):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    exec: ExecConfig | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class ContextConfig(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class Entry(Struct):
    """An item of `clusters`, `users` or `contexts`.

    Its content is checked only when it is used, so a stale entry does not block the others, as with kubectl.
    """

    name: str = ""
    cluster: Json = {}
    user: Json = {}
    context: Json = {}
    origin: str = ""
    """The file that holds it."""

    def as_cluster(self) -> ClusterConfig:
        return self._convert(self.cluster, ClusterConfig, "cluster")

    def as_user(self) -> UserConfig:
        return self._convert(self.user, UserConfig, "user")

    def as_context(self) -> ContextConfig:
        return self._convert(self.context, ContextConfig, "context")

    def path(self, text: str) -> Path:
        """Resolve a path against the folder of the file that holds this entry."""
        return (Path(self.origin).parent / text).absolute()

    def error(self, message: str, remedy: str | None = None) -> KubewrightError:
        return KubewrightError(message, remedy=remedy, source=Source(self.origin), subject=self.name)

    def _convert(self, content: Json, config_type: type[T], noun: str) -> T:
        try:
            return msgspec.convert(content, config_type)
        except msgspec.ValidationError as error:
            raise self.error(f"this {noun} is not valid: {error}", "Correct it, or choose another context.") from None


class Kubeconfig(Struct, rename="kebab"):
    clusters: list[Entry] = []
    users: list[Entry] = []
    contexts: list[Entry] = []
    current_context: str = ""


def parse(data: bytes | str, origin: str) -> Kubeconfig:
    try:
        config = msgspec.convert(_without_nulls(read_yaml(data, origin) or {}), Kubeconfig)
    except msgspec.ValidationError as error:
        raise KubewrightError(f"this is not a valid kubeconfig: {error}", source=Source(origin)) from None
    for entry in (*config.clusters, *config.users, *config.contexts):
        entry.origin = origin
    return config


def merge(paths: Iterable[Path]) -> Kubeconfig:
    """Entries keep their order, so that a search finds the first definition of a name."""
    merged = Kubeconfig()
    for path in paths:
        try:
            with path.open("rb") as file:
                config = parse(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise KubewrightError(f"cannot read the kubeconfig: {error.strerror}", source=Source(str(path))) from None
        merged.clusters += config.clusters
        merged.users += config.users
        merged.contexts += config.contexts
        merged.current_context = merged.current_context or config.current_context
    return merged


def _without_nulls(value: Json) -> Json:
    """Drop the nulls that kubectl writes for unset fields."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
