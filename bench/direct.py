"""Sends bare requests to the API server, to measure the floor that no tool can beat and to check each tool's work."""

import asyncio
import json
import time
from pathlib import Path

from msgspec import Struct
from pyreqwest.client import ClientBuilder

from bench.fleet import KINDS
from kubewright.graph.values import Json, Manifest
from kubewright.kube.config import load_connection

CONCURRENCY = 32


class ApiCall(Struct, frozen=True):
    method: str
    path: str
    body: bytes = b""


def collection(kind: str, namespace: str) -> str:
    root = "/api/v1" if KINDS[kind] == "v1" else f"/apis/{KINDS[kind]}"
    return f"{root}/namespaces/{namespace}/{kind.lower()}s"


def lists(namespace: str) -> list[ApiCall]:
    return [ApiCall("GET", f"{collection(kind, namespace)}?labelSelector=app") for kind in KINDS]


def applies(objects: list[Manifest], query: str = "") -> list[ApiCall]:
    return [
        ApiCall("PATCH", f"{_path(manifest)}?fieldManager=floor{query}", json.dumps(manifest).encode())
        for manifest in objects
    ]


def deletes(objects: list[Manifest]) -> list[ApiCall]:
    return [ApiCall("DELETE", _path(manifest)) for manifest in objects]


def _path(manifest: Manifest) -> str:
    return f"{collection(manifest['kind'], manifest['metadata']['namespace'])}/{manifest['metadata']['name']}"


def send(kubeconfig: Path, *waves: list[ApiCall]) -> tuple[float, list[bytes]]:
    """Send the waves one after another on open connections. Return the seconds taken and the last wave's responses."""
    return asyncio.run(_send(kubeconfig, waves))


async def _send(kubeconfig: Path, waves: tuple[list[ApiCall], ...]) -> tuple[float, list[bytes]]:
    connection = load_connection(kubeconfig, None)
    assert connection.ca
    token = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]
    builder = ClientBuilder().add_root_certificate_pem(connection.ca).no_proxy().gzip(False).error_for_status(True)
    slots = asyncio.Semaphore(CONCURRENCY)
    async with builder.build() as client:

        async def request_once(call: ApiCall) -> bytes:
            content_type = "application/apply-patch+yaml" if call.method == "PATCH" else "application/json"
            async with slots:
                request = client.request(call.method, connection.server + call.path).bearer_auth(token)
                response = await request.header("Content-Type", content_type).body_bytes(call.body).build().send()
                return (await response.bytes()).to_bytes()

        answers = await asyncio.gather(*(request_once(ApiCall("GET", "/version")) for _ in range(CONCURRENCY)))
        started = time.perf_counter()
        for wave in waves:
            answers = await asyncio.gather(*map(request_once, wave))
        return time.perf_counter() - started, answers


def create_namespace(kubeconfig: Path, name: str) -> None:
    send(kubeconfig, [ApiCall("POST", "/api/v1/namespaces", json.dumps({"metadata": {"name": name}}).encode())])


def differences(kubeconfig: Path, namespace: str, wanted: list[Manifest]) -> list[str]:
    """Return the objects that are missing from the namespace, left over in it, or different from what is wanted."""
    _, answers = send(kubeconfig, lists(namespace))
    live = {
        f"{kind} {item['metadata']['name']}": item | {"apiVersion": KINDS[kind], "kind": kind}
        for kind, answer in zip(KINDS, answers, strict=True)
        for item in json.loads(answer)["items"]
    }
    desired = {f"{manifest['kind']} {manifest['metadata']['name']}": manifest for manifest in wanted}
    wrong = [name for name, manifest in desired.items() if not _is_subset(manifest, live.get(name))]
    return wrong + sorted(live.keys() - desired.keys())


def _is_subset(part: Json, whole: Json) -> bool:
    match part, whole:
        case dict(), dict():
            return all(_is_subset(value, whole.get(key)) for key, value in part.items())
        case list(), list():
            return len(part) == len(whole) and all(map(_is_subset, part, whole))
    return bool(part == whole)
