"""Sends bare requests to the API server, to measure the floor that no tool can beat and to check each tool's work."""

import asyncio
import json
import time
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from bench.fleet import KINDS
from kubewright.graph.values import Json, Manifest
from kubewright.kube.config import load_connection
from kubewright.net.dialer import Endpoint
from kubewright.net.pool import Pool
from kubewright.net.tls import tls_context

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
    pool = Pool(Endpoint(urlsplit(connection.server), tls_context(connection.ca)))
    slots = asyncio.Semaphore(CONCURRENCY)

    async def request_once(call: ApiCall) -> bytes:
        content_type = "application/apply-patch+yaml" if call.method == "PATCH" else "application/json"
        headers = [("Authorization", connection.authorization), ("Content-Type", content_type)]
        async with slots:
            with await pool.request(call.method, call.path, headers, call.body) as response:
                body = await response.read()
        if response.status >= 300:
            raise RuntimeError(f"{call.method} {call.path} was answered with {response.status}: {body!r}")
        return body

    try:
        answers = await asyncio.gather(*(request_once(ApiCall("GET", "/version")) for _ in range(CONCURRENCY)))
        started = time.perf_counter()
        for wave in waves:
            answers = await asyncio.gather(*map(request_once, wave))
        return time.perf_counter() - started, answers
    finally:
        await pool.close()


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
