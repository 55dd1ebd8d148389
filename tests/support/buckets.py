"""A real S3 server on loopback. Import both fixtures into a conftest.py or a test module."""

import json
import secrets
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from scripts import dev_programs
from support.waiting import eventually

_BUCKET = "states"


@pytest.fixture(scope="session")
def s3_environment(tmp_path_factory):
    """Starts SeaweedFS, and gives the variables that lead to it."""
    folder = tmp_path_factory.mktemp("s3")
    key, secret = "test", secrets.token_hex(8)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = _free_ports(
        [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    )
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    command = [dev_programs.find("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    bucket = S3Store(
        _BUCKET,
        endpoint=endpoint,
        access_key_id=key,
        secret_access_key=secret,
        client_options={"allow_http": True, "timeout": "1s"},
        retry_config={"max_retries": 0},
    )

    def accepts_writes():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            # The first write creates the bucket; the server then takes no other until it is 15 s old.
            return bucket.put("first", b"1") and bucket.put("second", b"2")
        except (BaseError, OSError):
            return False

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(accepts_writes)
            yield {
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_ALLOW_HTTP": "true",
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
            }
        finally:
            server.kill()
            for port in ports.values():  # SeaweedFS has no option for where these go.
                for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    leftover.unlink()


@pytest.fixture
def s3_url(s3_environment, monkeypatch):
    """An unused place in a bucket, with the environment set up for it."""
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    return f"s3://{_BUCKET}/{secrets.token_hex(4)}"


def _free_ports(names):
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
