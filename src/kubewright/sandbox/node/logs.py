"""The kubelet endpoint from which the API server reads a container's log."""

import ssl
import threading
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from kubewright.graph.values import Manifest
from kubewright.sandbox.node.script import scripts
from kubewright.sandbox.settings import LOOPBACK

NO_CONTAINERS = "the sandbox runs no containers"


class _Server(ThreadingTCPServer):
    """Not `ThreadingHTTPServer`, which looks up the name of its own address: on macOS that can take half a minute."""

    allow_reuse_address = True
    daemon_threads = True


def read_log(pod: Manifest, container: str, query: Mapping[str, str]) -> tuple[HTTPStatus, str]:
    statuses = [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]
    status: Manifest = next((status for status in statuses if status["name"] == container), {})
    now, last = status.get("state", {}), status.get("lastState", {})
    which = f'container "{container}" in pod "{pod["metadata"]["name"]}"'
    if query.get("previous") == "true":
        if not (run := last.get("terminated")):
            return HTTPStatus.BAD_REQUEST, f"previous terminated {which} not found"
    elif not (run := now.get("running") or now.get("terminated") or last.get("terminated")):
        reason = now.get("waiting", {}).get("reason", "ContainerCreating")
        words = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
        return HTTPStatus.BAD_REQUEST, f"{which} is waiting to start: {words.get(reason, reason)}"
    script = next(script for script in scripts(pod) if script.name == container)
    lines = script.log.splitlines() or [
        f"{container}: simulating {script.image}; {NO_CONTAINERS}",
        *([f"{container}: exiting with code {run['exitCode']}"] if "exitCode" in run else []),
    ]
    if "tailLines" in query:
        lines = lines[max(0, len(lines) - int(query["tailLines"])) :]
    stamp = f"{run['startedAt']} " if query.get("timestamps") == "true" else ""
    return HTTPStatus.OK, "".join(f"{stamp}{line}\n" for line in lines)


def serve_logs(port: int, pods: Mapping[tuple[str, str], Manifest]) -> None:
    """Answer in the background, and only those who hold the API server's internal certificate."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            match url.path.split("/"):
                case ["", "containerLogs", namespace, name, container] if pod := pods.get((namespace, name)):
                    status, text = read_log(pod, container, query)
                case ["", "containerLogs", _, name, _]:
                    status, text = HTTPStatus.BAD_REQUEST, f'pod "{name}" has not reached the node'
                case _:
                    status, text = HTTPStatus.BAD_REQUEST, NO_CONTAINERS
            body = text.encode()[: int(query["limitBytes"]) if "limitBytes" in query else None]
            self.send_response_only(status)
            self.send_header("Content-Type", "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET  # exec, attach and port-forward

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="internal-ca.crt")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain("internal.crt", "internal.key")
    server = _Server((LOOPBACK, port), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
