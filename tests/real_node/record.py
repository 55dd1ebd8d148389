"""`make record-node` writes down what a real kubelet reports in each scenario, for `make test` to replay."""

import asyncio
import json
import os
import sys
import time
from contextlib import suppress

from support.clients import connect
from support.recordings import FOLDER

from kubewright.graph.errors import KubewrightError
from kubewright.kube import apis
from kubewright.kube.client import Listing
from kubewright.readiness.pods import containers
from real_node.scenarios import SCENARIOS

SECONDS = 60
AT_ONCE = 4
POD_FIELDS = ("containers", "initContainers", "restartPolicy")


def trimmed(obj):
    """Drop the bulk that no rule reads."""
    obj = json.loads(json.dumps(obj))
    for entry in obj["metadata"].get("managedFields", ()):
        del entry["fieldsV1"]
    if obj["kind"] == "Pod":
        del obj["metadata"]["managedFields"]
        obj["spec"] = {field: value for field, value in obj["spec"].items() if field in POD_FIELDS}
        for part in (*obj["spec"]["containers"], *obj["spec"].get("initContainers", ()), *containers(obj)):
            for field in ("volumeMounts", "resources", "imageID", "terminationMessagePath", "terminationMessagePolicy"):
                part.pop(field, None)
    return obj


async def record(client, name):
    entries = []

    async def note_logs(pod):
        for container in containers(pod):
            for previous in (False, True):
                source = {"pod": pod["metadata"]["name"], "container": container["name"], "previous": previous}
                entries.append(entry := {"at": time.time(), "type": "LOG", **source, "text": None})
                with suppress(KubewrightError):
                    entry["text"] = await client.logs(name, tail=15, **source)

    async def watch(api, fields=None):
        async for event in client.watch(api, name, fields=fields):
            if not isinstance(event, Listing):
                entries.append({"at": time.time(), "type": event.type, "object": trimmed(event.object)})
                if api == apis.PODS:
                    tasks.create_task(note_logs(event.object))

    manifest = SCENARIOS[name] | {"metadata": SCENARIOS[name]["metadata"] | {"namespace": name}}
    api = (await client.discover()).find(manifest["apiVersion"], manifest["kind"])
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    namespace = await client.apply(apis.NAMESPACES, namespace, manager="record")
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS), asyncio.TaskGroup() as tasks:
            for watched in (api, apis.REPLICA_SETS, apis.PODS):
                tasks.create_task(watch(watched))
            tasks.create_task(watch(apis.EVENTS, "type=Warning"))
            await asyncio.sleep(2)  # The watches open, and the namespace gets its service account.
            await client.apply(api, manifest, manager="record")
    await client.delete(apis.NAMESPACES, "", name, uid=namespace["metadata"]["uid"])
    lines = (json.dumps(entry, separators=(",", ":")) for entry in [*entries, {"at": time.time(), "type": "END"}])
    (FOLDER / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))


async def main(names):
    async with connect(os.environ["KUBEWRIGHT_TEST_KUBECONFIG"]) as client:
        for first in range(0, len(names), AT_ONCE):
            await asyncio.gather(*(record(client, name) for name in names[first : first + AT_ONCE]))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or list(SCENARIOS)))
