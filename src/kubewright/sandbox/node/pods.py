"""The kubelet's part: reports each Pod's status and Events, and finishes its deletion."""

import time
import zlib
from contextlib import suppress

from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.sandbox.node.client import EVENTS, PODS, NodeClient
from kubewright.sandbox.node.containers import ContainerState, timestamp
from kubewright.sandbox.node.pod_status import report
from kubewright.sandbox.settings import NODE_NAME


async def reconcile_pod(client: NodeClient, pod: Manifest) -> float | None:
    status = pod["status"]
    if status["phase"] in ("Succeeded", "Failed"):
        if pod["metadata"].get("deletionGracePeriodSeconds"):
            await client.remove_pod(pod)
        return None
    now = time.time()
    current = report(pod, now)
    reported = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    # Events go first, so that whoever sees a failure in the status finds them too.
    for container in current.containers:
        if container.status() not in reported:
            for reason, message in container.warnings:
                with suppress(ApiError):  # A namespace that is being deleted takes no Events.
                    await client.put(EVENTS, _event(pod, container, reason, message, now))
    await client.set_status(PODS, pod, current.status)
    return current.changes_in


def _event(pod: Manifest, container: ContainerState, reason: str, message: str, now: float) -> Manifest:
    place = {field: pod["metadata"][field] for field in ("namespace", "name", "uid")}
    field = "containers" if container.script.role == "main" else "initContainers"
    path = f"spec.{field}{{{container.script.name}}}"
    return {
        "metadata": {
            "namespace": place["namespace"],
            "name": f"{place['uid']}.{zlib.crc32((path + message).encode())}",
        },
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "fieldPath": path, **place},
        "type": "Warning",
        "reason": reason,
        "message": message,
        "count": max(1, container.restarts),
        "firstTimestamp": pod["status"].get("startTime", timestamp(now)),
        "lastTimestamp": timestamp(now),
        "source": {"component": "kubelet", "host": NODE_NAME},
    }
