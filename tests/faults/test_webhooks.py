"""Admission webhooks that are late, and that rewrite what is applied."""

import json
import secrets
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.stacks import config_map, thing
from support.waiting import eventually

from kubewright.sandbox.credentials import create_credentials


class Rewriter(BaseHTTPRequestHandler):
    """Moves `image` to a mirror and sets a stamp that is never the same twice."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        image = "mirror/" + request["object"]["data"]["image"].removeprefix("mirror/")
        values = {"image": image, "stamp": secrets.token_hex(4)}
        patch = json.dumps([{"op": "add", "path": f"/data/{name}", "value": text} for name, text in values.items()])
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        response["patch"] = b64encode(patch.encode()).decode()
        self.wfile.write(json.dumps(review | {"response": response}).encode())


@pytest.fixture
def start_webhook(stack, tmp_path):
    """The webhook is registered for the ConfigMaps labelled `hooked`, and refuses connections until this is called."""
    create_credentials(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "apiserver.crt", tmp_path / "apiserver.key")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Rewriter, bind_and_activate=False)
    server.server_bind()
    authority = b64encode((tmp_path / "ca.crt").read_bytes()).decode()
    webhook = {
        "name": "rewriter.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": authority},
        "objectSelector": {"matchLabels": {"hooked": stack.namespace}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]}
        ],
    }
    kind = "MutatingWebhookConfiguration"
    stack.kubectl(
        "create", "-f-", input=thing("admissionregistration.k8s.io/v1", kind, stack.namespace, webhooks=[webhook])
    )
    eventually(lambda: not stack.kubectl("create", "--dry-run=server", "-f-", input=hooked(stack), code=None))
    serving = threading.Thread(target=server.serve_forever, args=(0.01,))

    def start():
        server.server_activate()
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        serving.start()

    yield start
    stack.kubectl("delete", kind, stack.namespace)
    if serving.is_alive():
        server.shutdown()
    server.server_close()


def hooked(stack, image="web:1"):
    return config_map("hooked", {"labels": {"hooked": stack.namespace}}, image=image)


def test_a_webhook_that_is_not_up_yet_is_waited_for(stack, proxy, start_webhook):
    proxy.inject(lambda _: start_webhook(), path="/configmaps/", when=lambda seen: seen.writes, nth=3)
    assert (
        "an admission webhook does not answer" in stack.write(hooked(stack)).up("--kubeconfig", proxy.kubeconfig).stdout
    )
    assert stack.live("configmap/hooked")["data"]["image"] == "mirror/web:1"


def test_a_rewrite_is_no_change_and_drift_behind_it_shows(stack, start_webhook):
    start_webhook()
    stack.write(hooked(stack)).up()
    assert stack.actions() == {}
    stack.kubectl("annotate", "configmap/hooked", "note=stamps it anew")
    assert stack.actions() == {}
    stack.kubectl("patch", "configmap/hooked", "-p", json.dumps({"data": {"image": "web:9"}}))
    diff = {one["path"]: one for one in stack.changes()["ConfigMap/hooked"]["diff"]}
    assert (diff["data.image"]["before"], diff["data.image"]["after"]) == ("mirror/web:9", "mirror/web:1")
    stack.up()
    assert (stack.live("configmap/hooked")["data"]["image"], stack.actions()) == ("mirror/web:1", {})
