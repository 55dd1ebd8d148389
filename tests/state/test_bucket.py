import json
import logging
import os
import re
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.clients import in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.credentials import create_credentials
from kubewright.state.bucket import BucketStore
from kubewright.state.store import StackId

STACK = StackId("shop", "prod", "default")


@in_loop
async def test_a_write_that_is_sent_again_is_recognised(s3_url):
    store = BucketStore(s3_url, STACK)
    first = await store.write(b"1", None)
    assert await store.write(b"2", first) == await store.write(b"2", first)


@in_loop
async def test_wrong_credentials_or_bucket_never_read_as_no_state(s3_url, monkeypatch):
    with pytest.raises(KubewrightError, match="NoSuchBucket"):
        await BucketStore("s3://mistyped/x", STACK).read()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "canary")
    with pytest.raises(KubewrightError, match=r"cannot use s3://.*shop\.prod\.json") as caught:
        await BucketStore(s3_url, STACK).read()
    assert "canary" not in str(caught.value)


@in_loop
async def test_a_server_that_ignores_conditions_is_refused(s3_url, monkeypatch):
    store = BucketStore(s3_url, STACK)
    bucket = type(store._bucket)
    put = bucket.put
    monkeypatch.setattr(bucket, "put", lambda self, name, data, **_: put(self, name, data))
    with pytest.raises(KubewrightError, match="ignores conditional writes"):
        async with store.lock(print, timeout=0):
            pass


@in_loop
async def test_requests_are_logged(s3_url, caplog):
    caplog.set_level(logging.DEBUG, "kubewright.requests")
    store = BucketStore(s3_url, STACK)
    await store.read()
    await store.write(b"canary", None)
    logged = [re.sub(r" in \d+ ms", "", message) for message in caplog.messages]
    assert logged == [f"GET {store.location}: FileNotFoundError", f"PUT {store.location}: ok"]


class Cloud(BaseHTTPRequestHandler):
    """Stands in for the services that issue tokens, and for an empty bucket. It accepts no proxy tunnel."""

    def do_GET(self):
        path = self.path.partition("?")[0].rpartition("/")[2].rpartition(":")[2]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((path, f"{self.headers}{body}"))
        in_an_hour = datetime.now(UTC) + timedelta(hours=1)
        role = {"accessKeyId": "sso-key", "secretAccessKey": "secret", "sessionToken": "sso-session"}
        answer = {
            "token": {"access_token": "own-token", "expires_in": self.server.token_lifetime},
            "generateAccessToken": {"accessToken": "deployer-token", "expireTime": f"{in_an_hour:%Y-%m-%dT%H:%M:%SZ}"},
            "credentials": {"roleCredentials": role | {"expiration": int(in_an_hour.timestamp() * 1000)}},
        }.get(path)
        self.send_response(200 if answer else 404)
        self.send_header("Content-Length", len(content := json.dumps(answer).encode()))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    """A machine with no credentials, where every address that the vendors' libraries use leads to `Cloud`."""
    for name in [name for name in os.environ if re.match("AWS_|GOOGLE_|CLOUDSDK_|.*_proxy$", name, re.IGNORECASE)]:
        monkeypatch.delenv(name)
    create_credentials(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "apiserver.crt", tmp_path / "apiserver.key")
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(tmp_path / "ca.crt"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Cloud) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.requests, server.token_lifetime = f"https://127.0.0.1:{server.server_port}", [], 3600
        for name in ("HTTPS_PROXY", "GOOGLE_BASE_URL", "AWS_ENDPOINT_URL_SSO", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, server.url)
        for name in ("AWS_EC2_METADATA_DISABLED", "AWS_ALLOW_HTTP"):
            monkeypatch.setenv(name, "true")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HOME", str(tmp_path))
        (tmp_path / ".aws").mkdir()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def requests_for(cloud, name):
    return [text for path, text in cloud.requests if path.replace("%2E", ".").endswith(name)]


@in_loop
async def test_a_profile_gives_the_keys_and_the_endpoint(s3_environment, cloud, tmp_path, monkeypatch):
    endpoint, key, secret = (
        s3_environment[f"AWS_{name}"] for name in ("ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
    )
    (tmp_path / ".aws/config").write_text(
        f"[profile ops]\nservices=own\n[services own]\ns3=\n  endpoint_url={endpoint}"
    )
    (tmp_path / ".aws/credentials").write_text(f"[ops]\naws_access_key_id={key}\naws_secret_access_key={secret}")
    monkeypatch.setenv("AWS_PROFILE", "ops")
    store = BucketStore(f"s3://states/{tmp_path.name}", STACK)
    await store.write(b"1", None)
    assert (await store.read()).data == b"1"


READ_TWICE = """
import asyncio
from kubewright.state.bucket import BucketStore
from kubewright.state.store import StackId
store = BucketStore("s3://states/x", StackId("shop", "prod", "default"))
assert [asyncio.run(store.read()) for _ in range(2)] == [None, None]
"""


def test_an_sso_login_is_used_on_any_loop_and_the_interpreter_exits_cleanly(cloud, tmp_path):
    """It needs a process of its own, because botocore finds the folder of SSO logins when it is imported."""
    (tmp_path / ".aws/config").write_text(
        f"[default]\nsso_session=work\nsso_account_id=1\nsso_role_name=ops\nregion=eu-north-1\nendpoint_url={cloud.url}\n"
        f"[sso-session work]\nsso_region=us-east-1\nsso_start_url={cloud.url}\n"
    )
    (logins := tmp_path / ".aws/sso/cache").mkdir(parents=True)
    login = {"accessToken": "sso-login", "expiresAt": "2100-01-01T00:00:00Z"}
    (logins / f"{sha1(b'work').hexdigest()}.json").write_text(json.dumps(login))
    ended = subprocess.run([sys.executable, "-c", READ_TWICE], capture_output=True, text=True)
    assert (ended.stderr, ended.returncode) == ("", 0)
    [exchange] = requests_for(cloud, "credentials")
    assert "sso-login" in exchange
    _, read = requests_for(cloud, "shop.prod.json")
    assert re.search(r"Credential=sso-key/\d+/eu-north-1/s3", read)
    assert "x-amz-security-token: sso-session" in read


@pytest.mark.parametrize(
    ("kind", "impersonates", "token"),
    [
        ("external_account", False, "own-token"),
        ("external_account", True, "deployer-token"),
        ("impersonated_service_account", True, "deployer-token"),
    ],
)
@in_loop
async def test_keyless_google_credentials(cloud, tmp_path, monkeypatch, kind, impersonates, token):
    write_google_credentials(cloud, tmp_path, monkeypatch, kind, impersonates)
    store = BucketStore("gs://states/x", STACK)
    assert [await store.read(), await store.read()] == [None, None]
    [exchange] = requests_for(cloud, "token")
    assert "ci-identity" in exchange
    assert [f"Bearer {token}" in read for read in requests_for(cloud, "shop.prod.json")] == [True, True]


@in_loop
async def test_a_google_token_is_renewed_unless_it_was_given(cloud, tmp_path, monkeypatch):
    write_google_credentials(cloud, tmp_path, monkeypatch, "external_account", False)
    cloud.token_lifetime = 1
    store = BucketStore("gs://states/x", STACK)
    await store.read()
    cloud.requests.clear()
    await store.read()
    assert requests_for(cloud, "token")
    cloud.requests.clear()
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "given\n")
    await BucketStore("gs://states/x", STACK).read()
    [(_, read)] = cloud.requests
    assert "Bearer given\n" in read


def write_google_credentials(cloud, folder, monkeypatch, kind, impersonates):
    (folder / "oidc").write_text("ci-identity")
    pool = {
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci",
        "token_url": f"{cloud.url}/v1/token",
    }
    if kind == "external_account":
        source = {"file": str(folder / "oidc")}
        content = pool | {"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": source}
    else:
        login = {"client_id": "id", "client_secret": "secret", "refresh_token": "ci-identity"}
        content = {"source_credentials": pool | login | {"type": "external_account_authorized_user"}}
    if impersonates:
        account = "projects/-/serviceAccounts/deployer@shop.iam.gserviceaccount.com"
        content["service_account_impersonation_url"] = f"{cloud.url}/v1/{account}:generateAccessToken"
    (folder / "google.json").write_text(json.dumps(content | {"type": kind}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "google.json"))


@pytest.mark.parametrize(
    ("url", "variables", "message"),
    [
        ("s3://states", {}, "Unable to locate credentials.*aws sso login"),
        ("s3://states", {"AWS_PROFILE": "typo"}, r"profile \(typo\) could not be found"),
        ("gs://states", {}, "credentials were not found.*gcloud auth application-default login"),
        ("gs://states", {"GOOGLE_APPLICATION_CREDENTIALS": "typo.json"}, "typo.json was not found"),
    ],
)
@in_loop
async def test_missing_credentials_are_explained(cloud, monkeypatch, url, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(KubewrightError, match=f"(?s){message}"):
        await BucketStore(url, STACK).read()
    assert cloud.requests == []
