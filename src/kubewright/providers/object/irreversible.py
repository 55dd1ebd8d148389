"""What an object keeps in a rollback, because going back is impossible or would lose data."""

from collections.abc import Container
from copy import deepcopy

from kubewright.cluster.cluster import Cluster
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CLAIM, CRD, STATEFUL_SET
from kubewright.graph.statefulsets import claim_templates, requested_bytes, requested_storage
from kubewright.graph.values import Manifest, dig
from kubewright.kube.definitions import apis_of, versions_of
from kubewright.kube.errors import ApiError
from kubewright.providers.object.kinds.crd import with_versions
from kubewright.ssa.schema import schema_of, unknown_fields
from kubewright.tools.tasks import gather_all


async def held_back(
    cluster: Cluster, earlier: dict[Key, Manifest], replaced: Container[Key]
) -> dict[Key, tuple[Manifest, str]]:
    """For each object that cannot go all the way back: the manifest that it gets, and why.

    `replaced` are the objects that the rollback rewrites or deletes anyway.
    """
    apis = {
        key: api
        for key, manifest in earlier.items()
        if key.group_kind in (CLAIM, STATEFUL_SET, CRD) and (api := cluster.served(key, manifest["apiVersion"]))
    }

    async def hold(key: Key, live: Manifest) -> tuple[Manifest, str] | None:
        if key.group_kind != CRD:
            return with_grown_sizes(key, earlier[key], live)
        if obstacle := await _obstacle_to_schema(cluster, earlier[key], live, replaced):
            return with_versions(
                earlier[key], live["spec"]["versions"], live
            ), f"{key} keeps its versions, as {obstacle}"
        return None

    live = await cluster.read_objects(apis)
    found = await gather_all(hold(key, manifest) for key, manifest in live.items())
    return {key: held for key, held in zip(live, found, strict=True) if held}


def with_grown_sizes(key: Key, earlier: Manifest, live: Manifest) -> tuple[Manifest, str] | None:
    manifest, sizes = deepcopy(earlier), []
    if key.group_kind == CLAIM:
        pairs = [(manifest, live)]
    else:
        now = claim_templates(live)
        pairs = [(template, now[name]) for name, template in claim_templates(manifest).items() if name in now]
    for claim, grown in pairs:
        if 0 < requested_bytes(claim) < requested_bytes(grown):
            sizes.append(size := requested_storage(grown))
            claim["spec"]["resources"]["requests"]["storage"] = size
    return (manifest, f"{key} keeps its size of {', '.join(sizes)}, as a PVC cannot shrink") if sizes else None


async def _obstacle_to_schema(
    cluster: Cluster, earlier: Manifest, live: Manifest, replaced: Container[Key]
) -> str | None:
    """The server drops from every object the fields that the schema lacks."""
    names = [version["name"] for version in versions_of(earlier)]
    if newer := [name for name in dig(live, "status", "storedVersions") or () if name not in names]:
        return f"its objects may be stored as {newer[0]}"
    for api in apis_of(live):
        schema = schema_of(earlier, api.version)
        if schema is None or schema == schema_of(live, api.version):
            continue
        try:
            objects = (await cluster.client.list(api, "")).items
        except ApiError as error:
            return f"its objects cannot be read: {error.message}"
        for item in objects:
            key = key_of(item, cluster.name)
            # A status is its controller's, which writes it again.
            if key not in replaced and any(path[0] != "status" for path, _ in unknown_fields(item, schema)):
                return f"{key} has fields that the earlier schema would drop"
    return None
