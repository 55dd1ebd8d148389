"""Replays what a real kubelet and its control plane once reported, to the real waiter, in virtual time."""

import asyncio
import json
import selectors
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.kube.client import Listing, WatchEvent
from kubewright.kube.discovery import Api

FOLDER = Path(__file__).parents[1] / "waiting" / "recordings"


class VirtualLoop(asyncio.SelectorEventLoop):
    """Where it would sleep, it moves its clock on instead."""

    def __init__(self):
        self.clock = 0.0
        loop = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "nothing is left to happen"
                loop.clock += timeout
                return []

        super().__init__(Selector())

    def time(self):
        return self.clock


class Recording:
    """It stands in for the API client. The loop's clock counts the seconds since the workload was created."""

    def __init__(self, name, pod_watch_lag=0):
        self._pod_watch_lag = pod_watch_lag
        self.entries = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]
        first = next(entry for entry in self.entries if entry.get("object", {}).get("kind") in ("Deployment", "Job"))
        self.epoch, self.length = first["at"], self.entries[-1]["at"] - first["at"]
        group, _, version = first["object"]["apiVersion"].rpartition("/")
        kind = first["object"]["kind"]
        self.api = Api(group, version, kind, f"{kind.lower()}s", True, ("watch",))

    def time(self):
        return self.epoch + asyncio.get_running_loop().time()

    def objects(self, kind):
        found = {}
        for entry in self._changes(kind):
            if entry["at"] <= self.time():
                found[entry["object"]["metadata"]["uid"]] = entry
        return [entry["object"] for entry in found.values() if entry["type"] != "DELETED"]

    async def list(self, api, namespace, **selectors):
        return Listing(self.objects(api.kind), "")

    async def watch(self, api, namespace, **selectors):
        listed_at = self.time()
        yield Listing(self.objects(api.kind), "")
        for entry in self._changes(api.kind):
            if entry["at"] > listed_at:
                lag = self._pod_watch_lag if api.kind == "Pod" else 0
                await asyncio.sleep(entry["at"] + lag - self.time())
                yield WatchEvent(entry["type"], entry["object"])
        await asyncio.Event().wait()

    async def logs(self, namespace, pod, container, *, tail, previous):
        source = {"type": "LOG", "pod": pod, "container": container, "previous": previous}
        answers = [
            entry["text"] for entry in self.entries if source.items() <= entry.items() and entry["at"] <= self.time()
        ]
        exists = any(live["metadata"]["name"] == pod for live in self.objects("Pod"))
        if not exists or not answers or answers[-1] is None:
            raise KubewrightError("no such log")
        return answers[-1]

    def _changes(self, kind):
        return [entry for entry in self.entries if entry.get("object", {}).get("kind") == kind]
