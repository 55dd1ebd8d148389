"""A loopback proxy in front of a real API server, which records requests and makes chosen ones fail.

    with Proxy(kubeconfig) as proxy:
        proxy.inject(Answer(429, retry_after=1), method="PATCH", path="/configmaps/", times=3)
        kw("up", "--kubeconfig", proxy.kubeconfig, ...)
        assert len(proxy.requests) < 30

`proxy.route("/k8s/clusters/c-1", kubeconfig)` serves another cluster under that path, as Rancher does.

It passes the client's own token on, so the kubeconfig that it is given must use one.
"""

import json
import math
import socket
import ssl
import tempfile
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from kubewright.kube.config import load_connection
from kubewright.manifest.documents import read_yaml
from kubewright.sandbox.credentials import create_credentials

DROP = "drop"
"""Close the connection without passing the request on."""
LOSE_REPLY = "lose reply"
"""Pass the request on, wait for its answer, and close the connection."""

_HOP_BY_HOP = {"connection", "content-length", "host", "transfer-encoding"}


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)
    """With names in lower case. A hook may change them."""
    body: bytes = field(repr=False)
    status: int | None = None
    """The server's, once it has answered."""
    reply: bytes = field(default=b"", repr=False)
    """The body of the server's answer to a write."""

    @property
    def writes(self):
        return self.method != "GET" and "dryRun" not in self.query and b'"dryRun":["All"]' not in self.body


@dataclass
class Answer:
    """Reply in the server's place: with a Status, or else with `body`."""

    status: int
    message: str = "injected"
    reason: str = ""
    retry_after: int | None = None
    body: bytes | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class _Rule:
    fault: object
    matches: Callable
    skip: int
    times: float


class Proxy:
    def __init__(self, kubeconfig):
        self.requests = []
        self._rules = []
        self._sockets = set()
        self._mutex = threading.Lock()
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        create_credentials(folder)
        self._upstreams = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(folder / "apiserver.crt", folder / "apiserver.key")
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self.kubeconfig = self.route("", kubeconfig)

    def route(self, prefix, kubeconfig):
        """Serve the kubeconfig's cluster under this path, and return a kubeconfig that reaches it there."""
        folder, upstream = Path(self._folder.name), load_connection(Path(kubeconfig), None)
        trust = ssl.create_default_context(cadata=upstream.ca.decode())
        self._upstreams[prefix] = urlsplit(upstream.server).netloc, trust
        config = read_yaml(Path(kubeconfig).read_bytes(), str(kubeconfig))
        for entry in config["clusters"]:
            authority = b64encode((folder / "ca.crt").read_bytes()).decode()
            entry["cluster"] = {"server": self.url + prefix, "certificate-authority-data": authority}
        routed = folder / f"kubeconfig{prefix.replace('/', '-')}"
        routed.write_text(json.dumps(config))
        return routed

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.cut()
        self._folder.cleanup()

    @property
    def writes(self):
        return [seen for seen in self.requests if seen.writes]

    @property
    def lasting_writes(self):
        """Without the lock, which an unattended run takes while it plans, and the question of who the user is."""
        return [seen for seen in self.writes if "/leases" not in seen.path and "/selfsubjectreviews" not in seen.path]

    def inject(self, fault, *, method=None, path="", when=None, nth=1, times=1):
        """From the `nth` matching request on, `times` of them (None: all) meet `fault`.

        That is an Answer, DROP, LOSE_REPLY, or a hook that gets the Seen and returns one of those, or None to let it
        pass. `path` is any part of the path; `when` is a test of the Seen.
        """

        def matches(seen):
            return method in (None, seen.method) and path in seen.path and (when is None or when(seen))

        self._rules.append(_Rule(fault, matches, nth - 1, math.inf if times is None else times))

    def reset(self):
        """Forget the faults and the requests so far."""
        self._rules, self.requests = [], []

    def cut(self):
        """Break every open connection, watches too."""
        for connection in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _fault_for(self, seen):
        with self._mutex:
            self.requests.append(seen)
            due = None
            for rule in self._rules:
                if rule.times and rule.matches(seen):
                    if rule.skip:
                        rule.skip -= 1
                    elif due is None:
                        rule.times -= 1
                        due = rule.fault
        return due(seen) if callable(due) else due


@pytest.fixture
def proxy(kubeconfig):
    with Proxy(kubeconfig) as running:
        yield running


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def finish_request(self, request, address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, HTTPException), self.proxy._tls.wrap_socket(request, server_side=True) as secured:
            self.proxy._sockets.add(secured)
            super().finish_request(secured, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        upstreams = self.server.proxy._upstreams.items()
        self.upstreams = {prefix: HTTPSConnection(host, context=trust) for prefix, (host, trust) in upstreams}
        try:
            super().handle()
        finally:
            for upstream in self.upstreams.values():
                upstream.close()

    def log_message(self, *_):
        pass

    def relay(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items() if name.lower() not in _HOP_BY_HOP}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        fault = self.server.proxy._fault_for(seen)
        if isinstance(fault, Answer):
            self.answer(fault)
            return
        if fault != DROP:
            prefix = max(filter(self.path.startswith, self.upstreams), key=len)
            upstream = self.upstreams[prefix]
            upstream.request(self.command, self.path.removeprefix(prefix), body or None, seen.headers)
            self.server.proxy._sockets.add(upstream.sock)
            response = upstream.getresponse()
            seen.status = response.status
        if fault in (DROP, LOSE_REPLY):
            self.close_connection = True
        elif seen.writes:
            seen.reply = response.read()
            self.reply(response.status, response.getheaders(), filter(None, [seen.reply]))
        else:
            self.reply(response.status, response.getheaders(), iter(lambda: response.read1(1 << 16), b""))
            response.close()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def answer(self, fault):
        status = {"kind": "Status", "code": fault.status, "reason": fault.reason, "message": fault.message}
        headers = {"Content-Type": "application/json", **fault.headers}
        if fault.retry_after is not None:
            headers["Retry-After"] = fault.retry_after
        body = json.dumps(status).encode() if fault.body is None else fault.body
        self.reply(fault.status, headers.items(), filter(None, [body]))

    def reply(self, status, headers, chunks):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _HOP_BY_HOP:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
