"""The HTTP side of the GKE stand-in: Google's routes, a token endpoint, injected faults, and control planes."""

import json
import re
import secrets
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from google.protobuf import json_format

from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.credentials import create_credentials
from kubewright.sandbox.settings import SETTINGS_FILE, SandboxOptions
from support.gke import Gke, Refusal, new

TOKENS = [f"ya29.{secrets.token_hex(12)}" for _ in range(20)]
LOSE_REPLY = object()
"""The request is carried out, and the connection closed without an answer."""

_LOCATION = "projects/[^/]+/locations/[^/]+"
_CLUSTER = f"{_LOCATION}/clusters/[^/:]+"
_POOL = f"{_CLUSTER}/nodePools/[^/:]+"
_ROUTES = {
    f"GET (?P<name>{_CLUSTER})": "get_cluster",
    f"GET (?P<parent>{_LOCATION})/operations": "list_operations",
    f"GET (?P<name>{_LOCATION}/operations/[^/]+)": "get_operation",
    f"POST (?P<parent>{_LOCATION})/clusters": "create_cluster",
    f"PUT (?P<name>{_CLUSTER})": "update_cluster",
    f"DELETE (?P<name>{_CLUSTER})": "delete_cluster",
    f"POST (?P<name>{_CLUSTER}):setResourceLabels": "set_labels",
    f"POST (?P<name>{_CLUSTER}):setMaintenancePolicy": "set_maintenance_policy",
    f"POST (?P<name>{_CLUSTER}):setNetworkPolicy": "set_network_policy",
    f"POST (?P<name>{_CLUSTER}):setLegacyAbac": "set_legacy_abac",
    f"POST (?P<parent>{_CLUSTER})/nodePools": "create_node_pool",
    f"PUT (?P<name>{_POOL})": "update_node_pool",
    f"DELETE (?P<name>{_POOL})": "delete_node_pool",
    f"POST (?P<name>{_POOL}):setSize": "set_node_pool_size",
    f"POST (?P<name>{_POOL}):setAutoscaling": "set_node_pool_autoscaling",
    f"POST (?P<name>{_POOL}):setManagement": "set_node_pool_management",
}


class NoPlanes:
    """For clusters that hold nothing: their endpoint is a loopback port that nothing serves."""

    def start(self):
        return "127.0.0.1:1", b""

    def stop(self, endpoint):
        pass


class Sandboxes:
    """Each cluster is a new control plane, which lets in Google's tokens and ends when the cluster is deleted."""

    def __init__(self, *, controllers=False):
        self._options = SandboxOptions(controllers=controllers)
        self.running = {}

    def start(self):
        sandbox = Sandbox.named(f"gke-{secrets.token_hex(4)}")
        sandbox.directory.mkdir(parents=True)
        (sandbox.directory / SETTINGS_FILE).touch()
        create_credentials(sandbox.directory)
        with open(sandbox.directory / "tokens.csv", "a") as file:
            file.writelines(f"{token},google-user,google-user,system:masters\n" for token in TOKENS)
        sandbox.up(self._options)
        endpoint = f"127.0.0.1:{sandbox.settings.ports.apiserver}"
        self.running[endpoint] = sandbox
        return endpoint, (sandbox.directory / "ca.crt").read_bytes()

    def stop(self, endpoint):
        if sandbox := self.running.pop(endpoint, None):
            sandbox.down()


class StandIn(Gke):
    """`with StandIn() as gke:`, then run commands with `gke.environment`."""

    def __init__(self):
        super().__init__(NoPlanes())
        self.token = TOKENS[0]
        """The only one that the API accepts."""
        self.lifetime = 3600
        self.requests = []
        self._faults = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.gke = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "KUBEWRIGHT_GKE_ENDPOINT": self.url,
            "GOOGLE_OAUTH_ACCESS_TOKEN": self.token,
            "NO_GCE_CHECK": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        with self.lock:
            for name in list(self.clusters):
                self.vanish(name)

    def inject(self, method, *faults):
        """The next requests for a client's method meet these: a Refusal, LOSE_REPLY, or a function to call first."""
        self._faults.setdefault(method, []).extend(faults)

    def release_once_polled(self, operation_type):
        """Lets a held operation end, but only after a run has asked for it by name."""
        self.inject("get_operation", lambda: None, lambda: self.held.discard(operation_type))

    def expire_token(self):
        self.token = TOKENS[TOKENS.index(self.token) + 1]

    def answer(self, verb, path, authorization, body):
        if path == "/token":
            return {"access_token": self.token, "expires_in": self.lifetime}
        method, arguments = _route(verb, path)
        self.requests.append(method)
        fault = self._faults[method].pop(0) if self._faults.get(method) else None
        if isinstance(fault, Refusal):
            raise fault
        if callable(fault):
            fault()
        if authorization != f"Bearer {self.token}":
            raise Refusal(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
        if method == "get_instance_group":
            return {"targetSize": self.sizes[arguments["name"]]}
        if method in ("get_operation", "list_operations"):
            self.advance()
        request = new(f"{method.title().replace('_', '')}Request", **arguments)
        json_format.Parse(body or "{}", request)
        reply = json_format.MessageToDict(getattr(self, method)(request), use_integers_for_enums=True)
        return None if fault is LOSE_REPLY else reply


def _route(verb, path):
    if group := re.fullmatch("/compute/v1/projects/[^/]+/zones/[^/]+/instanceGroupManagers/(?P<name>[^/]+)", path):
        return "get_instance_group", group.groupdict()
    for pattern, method in _ROUTES.items():
        if match := re.fullmatch(pattern, f"{verb} {path.removeprefix('/v1/')}"):
            return method, match.groupdict()
    raise Refusal(400, "UNIMPLEMENTED", f"The stand-in has no {verb} {path}.")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        gke, body = self.server.gke, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            with gke.lock:
                code, reply = (
                    200,
                    gke.answer(self.command, urlsplit(self.path).path, self.headers["Authorization"], body),
                )
        except Refusal as refusal:
            code, reply = refusal.code, refusal.body
        if reply is not None:
            with suppress(ConnectionError):
                self.send_response(code)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = do_DELETE = serve
