"""Hooks follow a chart's objects and not its name: find out whether those were installed before, or stay after it."""

from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, NAMESPACE
from kubewright.graph.values import Manifest
from kubewright.helm.hooks import hooks_for, is_kept
from kubewright.helm.memory import Memory
from kubewright.helm.objects import Rendered
from kubewright.kube.errors import ApiError
from kubewright.providers.helm.chart.markers import ChartData, marker_key, read_memory, release_and_time
from kubewright.providers.helm.hook import placed
from kubewright.providers.object.ownership import is_ours
from kubewright.state.document import Record

_SHARED_KINDS = (CRD, NAMESPACE)
"""Several releases may use one of these, so it says nothing about any of them."""


def _telling_objects(cluster: Cluster, objects: list[Rendered], namespace: str) -> dict[Key, str]:
    """The objects that exist only while the chart is installed, each with its API version."""
    manifests = (found.manifest for found in objects if found.role == "resource" and not is_kept(found.manifest))
    versions = {placed(cluster, manifest, namespace)[0]: manifest["apiVersion"] for manifest in manifests}
    return {key: version for key, version in versions.items() if key.group_kind not in _SHARED_KINDS}


def _is_telling(record: Record) -> bool:
    return record.type == "object" and not record.retain and record.key.group_kind not in _SHARED_KINDS


async def _read(cluster: Cluster, versions: dict[Key, str]) -> dict[Key, Manifest]:
    apis = {key: api for key, version in versions.items() if (api := cluster.served(key, version))}
    found = await cluster.read_objects(apis)
    return {key: live for key, live in found.items() if not live["metadata"].get("deletionTimestamp")}


async def is_deployed(cluster: Cluster, objects: list[Rendered], namespace: str) -> bool:
    """Whether most of these objects exist, as they do in a restored cluster or under another stack."""
    versions = _telling_objects(cluster, objects, namespace)
    with suppress(ApiError):  # The plan of the objects themselves reports a read that is refused.
        return 2 * len(await _read(cluster, versions)) > len(versions)
    return False


async def find_earlier_install(
    view: PlanView, cluster: Cluster, objects: list[Rendered], namespace: str
) -> tuple[Memory | None, ChartData | None]:
    """For a chart that state does not know: the memory and progress of the install that it continues, if any."""
    keys = _telling_objects(cluster, objects, namespace)
    own_records = [record for record in view.records.values() if _is_telling(record)]
    sizes = Counter(record.origin for record in own_records)
    shared = Counter(record.origin for record in own_records if record.key in keys)
    for record in view.records.values():
        is_post_marker = record.type == "hooks" and release_and_time(record.key)[1] == "post"
        if is_post_marker and shared[record.origin] and 2 * shared[record.origin] >= sizes[record.origin]:
            progress, pre = ChartData.of(record), ChartData.of(view.records.get(marker_key(record.key, "pre")))
            memory = read_memory(cluster, release_and_time(record.key)[0], record.key.namespace)
            return memory, replace(progress, retiring=False, left=(*progress.left, *pre.left))
    hooks = [found.manifest for found in objects if found.role == "hook"]
    has_install_hooks = hooks_for("pre-install", hooks) or hooks_for("post-install", hooks)
    if has_install_hooks and await is_deployed(cluster, objects, namespace):
        return None, ChartData(installed=True)
    return None, None


async def staying_objects(view: PlanView, cluster: Cluster, marker: Record) -> list[Key]:
    """For a chart that leaves the stack: its objects that another chart, the program or another stack now has."""
    memory = read_memory(cluster, release_and_time(marker.key)[0], marker.key.namespace)
    versions = _telling_objects(cluster, memory.objects if memory else [], marker.key.namespace)
    for key, record in view.records.items():
        if record.origin == marker.origin and key.cluster == cluster.name and _is_telling(record):
            versions[key] = record.api_version

    def stays(key: Key, live: Manifest) -> bool:
        record = view.records.get(key)
        if key in view.desired or (record and record.origin != marker.origin):
            return True
        return record is not None and not is_ours(live, record, view.stack)

    return sorted(key for key, live in (await _read(cluster, versions)).items() if stays(key, live))
