"""Finds a cluster's address and credentials in a kubeconfig, or in a Pod's service account."""

import os
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Json
from kubewright.kube.kubeconfig import Entry, ExecConfig, Kubeconfig, UserConfig, merge, parse
from kubewright.manifest.parser import decode_text

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_EXEC_API_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")


class Connection(Struct, kw_only=True):
    server: str
    context: str = ""
    namespace: str | None = None
    ca: bytes | None = None
    insecure: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    compress: bool = True
    identity: bytes | None = None
    """A client certificate and its key, in PEM."""
    authorization: str = ""
    """The value of the Authorization header, if it never changes."""
    token_file: Path | None = None
    token_source: Callable[[bool], Awaitable[str]] | None = None
    """Called often, so it should cache its token. Its argument is true if the server rejected the last one."""
    plugin: ExecConfig | None = None
    plugin_config: Json = None
    impersonation: list[tuple[str, str]] = []

    def __repr__(self) -> str:
        return f"Connection({self.server!r}, context={self.context!r})"


def load_connection(kubeconfig: Path | None, context: str | None) -> Connection:
    """Use the first of: the given file, the files in KUBECONFIG, ~/.kube/config, and this Pod's service account."""
    if kubeconfig:
        return _context_connection(merge([kubeconfig]), context, str(kubeconfig))
    named = [Path(part) for part in os.environ.get("KUBECONFIG", "").split(os.pathsep) if part]
    candidates = named or [Path.home() / ".kube" / "config"]
    if found := [path for path in candidates if os.path.exists(path)]:
        return _context_connection(merge(found), context, ", ".join(map(str, found)))
    # A mistyped KUBECONFIG or context must not lead to the cluster that a CI runner happens to live in.
    if not named and not context and (connection := _service_account_connection()):
        return connection
    raise KubewrightError(
        f"there is no kubeconfig at {' or '.join(map(str, candidates))}",
        remedy="Name one with --kubeconfig or KUBECONFIG, or try a local cluster with --sandbox.",
    )


def parse_connection(text: str | bytes, context: str | None) -> Connection:
    return _context_connection(parse(text, "kubeconfig"), context, "the kubeconfig")


def _service_account_connection() -> Connection | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and os.path.exists(SERVICE_ACCOUNT / "token")):
        return None
    try:
        return Connection(
            server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
            context="in-cluster",
            namespace=(SERVICE_ACCOUNT / "namespace").read_text().strip(),
            ca=(SERVICE_ACCOUNT / "ca.crt").read_bytes(),
            token_file=SERVICE_ACCOUNT / "token",
        )
    except OSError as error:
        raise KubewrightError(f"cannot read {error.filename}: {error.strerror}") from None


def _context_connection(config: Kubeconfig, context_name: str | None, origin: str) -> Connection:
    context_name = context_name or config.current_context
    context = _find(config.contexts, "context", context_name, origin).as_context()
    connection = _cluster_connection(_find(config.clusters, "cluster", context.cluster, origin))
    connection.context, connection.namespace = context_name, context.namespace or None
    if context.user:
        entry = _find(config.users, "user", context.user, origin)
        connection.impersonation = _impersonation_headers(entry.as_user())
        if connection.server.startswith("https://"):  # Credentials are never sent in the clear.
            _add_credentials(connection, entry)
    return connection


def _find(entries: list[Entry], noun: str, name: str, origin: str) -> Entry:
    for entry in entries:
        if entry.name == name:
            return entry
    names = [entry.name for entry in entries]
    listing = f"Its {noun}s: {', '.join(names) or 'none'}. Choose a context with --context."
    raise KubewrightError(
        f"there is no {noun} {name!r} in {origin}" if name else f"no {noun} is chosen in {origin}",
        remedy=did_you_mean(name, names) or listing,
    )


def _cluster_connection(entry: Entry) -> Connection:
    cluster = entry.as_cluster()
    ca = _read_pem(entry, "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    if ca and cluster.insecure_skip_tls_verify:
        raise entry.error("both a certificate authority and insecure-skip-tls-verify are set", "Keep one of them.")
    server = cluster.server if "://" in cluster.server else f"https://{cluster.server}"
    try:
        url = urlsplit(server)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise entry.error(f"the server {cluster.server!r} is not an address", "Write it as https://HOST:PORT.")
    extensions = {named.name: named.extension for named in cluster.extensions}
    return Connection(
        server=url.geturl().rstrip("/"),
        ca=ca,
        insecure=cluster.insecure_skip_tls_verify,
        tls_server_name=cluster.tls_server_name,
        proxy_url=cluster.proxy_url,
        compress=not cluster.disable_compression,
        plugin_config=extensions.get("client.authentication.k8s.io/exec"),
    )


def _add_credentials(connection: Connection, entry: Entry) -> None:
    user = entry.as_user()
    if user.username and (user.token or user.token_file):
        raise entry.error("both a token and a username are set", "Keep one of them.")
    if user.exec and user.auth_provider:
        raise entry.error("both exec and auth-provider are set", "Keep one of them.")
    certificate = _read_pem(entry, "client-certificate", user.client_certificate, user.client_certificate_data)
    key = _read_pem(entry, "client-key", user.client_key, user.client_key_data)
    if certificate:
        if not key:
            raise entry.error("the client certificate has no key", "Set client-key or client-key-data.")
        connection.identity = certificate + b"\n" + key
    if user.token_file:
        connection.token_file = entry.path(user.token_file)
    elif user.token:
        connection.authorization = f"Bearer {user.token.strip()}"
    elif user.username:
        connection.authorization = "Basic " + b64encode(f"{user.username}:{user.password}".encode()).decode()
    elif provider := user.auth_provider:
        if "id-token" not in provider.config:
            raise entry.error(
                f"the auth-provider {provider.name!r} is not supported",
                "Use its exec plugin, such as gke-gcloud-auth-plugin or kubelogin.",
            )
        connection.authorization = f"Bearer {provider.config['id-token']}"
    elif user.exec and not certificate:
        if user.exec.api_version not in _EXEC_API_VERSIONS:
            raise entry.error(
                f"the exec plugin's apiVersion {user.exec.api_version} is not supported",
                f"Use {_EXEC_API_VERSIONS[0]} or v1beta1. On EKS, a current `aws eks update-kubeconfig` writes that.",
            )
        if os.path.dirname(user.exec.command):
            user.exec.command = str(entry.path(user.exec.command))
        connection.plugin = user.exec


def _impersonation_headers(user: UserConfig) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]


def _read_pem(entry: Entry, setting: str, file: str, data: str) -> bytes | None:
    """Read a certificate or key, which the kubeconfig gives either as a file or inline."""
    if file and data:
        raise entry.error(f"both {setting} and {setting}-data are set", "Keep one of them.")
    try:
        content = entry.path(file).read_bytes() if file else b64decode("".join(data.split()), validate=True)
    except OSError as error:
        raise entry.error(f"cannot read the {setting} {error.filename}: {error.strerror}") from None
    except ValueError:
        raise entry.error(f"{setting}-data is not base64") from None
    return decode_text(content, file or f"{setting}-data").encode() if file or data else None
