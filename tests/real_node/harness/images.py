"""The images of the node's registry, each a single layer of static busybox."""

import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
from urllib.request import Request, urlopen

from real_node.harness.packages import debian_root

REGISTRY = "localhost:5000"
PAUSE = "trap 'exit 0' TERM INT; sleep 2147483647 & wait"
WEB = "trap 'exit 0' TERM; echo $VERSION > /tmp/index.html; httpd -f -p 8080 -h /tmp & wait"
OCI = "application/vnd.oci.image"


def push_all():
    """Push `pause:1`, and `web:1` to `web:3`, which serve their tag on port 8080."""
    layer = _busybox_layer()
    _push("pause", "1", PAUSE, layer)
    for tag in "123":
        _push("web", tag, WEB, layer)


def _busybox_layer():
    busybox = debian_root() / "bin/busybox"
    applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, mode in (("bin", 0o755), ("etc", 0o755), ("tmp", 0o1777)):
            tar.addfile(_entry(name, mode=mode))
        tar.add(busybox, "bin/busybox")
        for applet in sorted(applets):
            tar.addfile(_entry(f"bin/{applet}", link="busybox"))
    return archive.getvalue()


def _entry(name, mode=0o777, link=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.linkname = tarfile.SYMTYPE if link else tarfile.DIRTYPE, mode, link
    return entry


def _push(repository, tag, script, layer):
    config = {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer)]},
        "config": {"Env": ["PATH=/bin", f"VERSION={tag}"], "Cmd": ["sh", "-c", script]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": _upload(repository, json.dumps(config).encode(), f"{OCI}.config.v1+json"),
        "layers": [_upload(repository, gzip.compress(layer, 1, mtime=0), f"{OCI}.layer.v1.tar+gzip")],
    }
    url = f"http://{REGISTRY}/v2/{repository}/manifests/{tag}"
    _send("PUT", url, json.dumps(manifest).encode(), manifest["mediaType"])


def _upload(repository, blob, media_type):
    location = _send("POST", f"http://{REGISTRY}/v2/{repository}/blobs/uploads/")["Location"]
    _send("PUT", f"{location}&digest={_digest(blob)}", blob)
    return {"mediaType": media_type, "digest": _digest(blob), "size": len(blob)}


def _send(method, url, body=b"", content_type="application/octet-stream"):
    with urlopen(Request(url, body, {"Content-Type": content_type}, method=method)) as response:
        return response.headers


def _digest(blob):
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"
