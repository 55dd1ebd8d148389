"""Bare requests to the API server: the floor that no tool can beat, and the check that a tool did its work."""

import asyncio
import json
import time
from pathlib import Path

from msgspec import Struct
from pyreqwest.client import ClientBuilder

from bench.fleet import KINDS
from kubewright.graph.values import Json, Manifest
from kubewright.kube.config import load_connection

AT_ONCE = 32


class Call(Struct, frozen=True):
    method: str
    path: str
    body: bytes = b""


def collection(kind: str, namespace: str) -> str:
    root = "/api/v1" if KINDS[kind] == "v1" else f"/apis/{KINDS[kind]}"
    return f"{root}/namespaces/{namespace}/{kind.lower()}s"


def lists(namespace: str) -> list[Call]:
    return [Call("GET", f"{collection(kind, namespace)}?labelSelector=app") for kind in KINDS]


def applies(objects: list[Manifest], query: str = "") -> list[Call]:
    return [Call("PATCH", f"{_path(one)}?fieldManager=floor{query}", json.dumps(one).encode()) for one in objects]


def deletes(objects: list[Manifest]) -> list[Call]:
    return [Call("DELETE", _path(one)) for one in objects]


def _path(one: Manifest) -> str:
    return f"{collection(one['kind'], one['metadata']['namespace'])}/{one['metadata']['name']}"


def send(kubeconfig: Path, *waves: list[Call]) -> tuple[float, list[bytes]]:
    """The seconds that the waves take, one after another on open connections, and the answers to the last."""
    return asyncio.run(_send(kubeconfig, waves))


async def _send(kubeconfig: Path, waves: tuple[list[Call], ...]) -> tuple[float, list[bytes]]:
    connection = load_connection(kubeconfig, None)
    assert connection.ca
    token = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]
    builder = ClientBuilder().add_root_certificate_pem(connection.ca).no_proxy().gzip(False).error_for_status(True)
    slots = asyncio.Semaphore(AT_ONCE)
    async with builder.build() as client:

        async def one(call: Call) -> bytes:
            form = "application/apply-patch+yaml" if call.method == "PATCH" else "application/json"
            async with slots:
                request = client.request(call.method, connection.server + call.path).bearer_auth(token)
                response = await request.header("Content-Type", form).body_bytes(call.body).build().send()
                return (await response.bytes()).to_bytes()

        answers = await asyncio.gather(*(one(Call("GET", "/version")) for _ in range(AT_ONCE)))
        began = time.perf_counter()
        for wave in waves:
            answers = await asyncio.gather(*map(one, wave))
        return time.perf_counter() - began, answers


def create_namespace(kubeconfig: Path, name: str) -> None:
    send(kubeconfig, [Call("POST", "/api/v1/namespaces", json.dumps({"metadata": {"name": name}}).encode())])


def differences(kubeconfig: Path, namespace: str, wanted: list[Manifest]) -> list[str]:
    """The objects that are missing from the namespace, left over in it, or not as wanted."""
    _, answers = send(kubeconfig, lists(namespace))
    live = {
        f"{kind} {item['metadata']['name']}": item | {"apiVersion": KINDS[kind], "kind": kind}
        for kind, answer in zip(KINDS, answers, strict=True)
        for item in json.loads(answer)["items"]
    }
    desired = {f"{one['kind']} {one['metadata']['name']}": one for one in wanted}
    wrong = [name for name, one in desired.items() if not _within(one, live.get(name))]
    return wrong + sorted(live.keys() - desired.keys())


def _within(part: Json, whole: Json) -> bool:
    match part, whole:
        case dict(), dict():
            return all(_within(value, whole.get(key)) for key, value in part.items())
        case list(), list():
            return len(part) == len(whole) and all(map(_within, part, whole))
    return bool(part == whole)
