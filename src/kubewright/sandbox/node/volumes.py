"""The storage driver's part: provisions, expands and deletes volumes, which hold no data."""

from kubewright.graph.values import Manifest
from kubewright.sandbox.node.client import MANAGER, PVCS, PVS, STORAGE_CLASSES, NodeClient

PROVISIONER = "sandbox.kubewright.dev/volumes"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
DEFAULT_CLASS = {
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": PROVISIONER,
    "volumeBindingMode": "WaitForFirstConsumer",
    "allowVolumeExpansion": True,
}


async def reconcile_pvc(client: NodeClient, claim: Manifest) -> None:
    metadata, spec = claim["metadata"], claim["spec"]
    # The controller manager sets this annotation once a volume is due, which may be when a Pod first needs it.
    provisioner = metadata.get("annotations", {}).get("volume.kubernetes.io/storage-provisioner")
    if provisioner != PROVISIONER or "deletionTimestamp" in metadata:
        return
    name, size = f"pvc-{metadata['uid']}", {"storage": spec["resources"]["requests"]["storage"]}
    if "volumeName" not in spec:
        storage_class = await client.get(STORAGE_CLASSES, "", spec["storageClassName"])
        if storage_class and not await client.get(PVS, "", name):
            await client.put(PVS, _volume(name, size, claim, storage_class))
    elif spec["volumeName"] == name and claim["status"].get("capacity", size) != size:
        await client.patch(PVS, "", name, {"spec": {"capacity": size}}, manager=MANAGER)
        await client.set_status(PVCS, claim, {"capacity": size})


async def reclaim_volume(client: NodeClient, volume: Manifest) -> None:
    metadata = volume["metadata"]
    ours = metadata.get("annotations", {}).get(PROVISIONED_BY) == PROVISIONER
    released = volume["status"].get("phase") == "Released" and "deletionTimestamp" not in metadata
    if ours and released and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
        await client.delete(PVS, "", metadata["name"], uid=metadata["uid"])


def _volume(name: str, size: Manifest, claim: Manifest, storage_class: Manifest) -> Manifest:
    owner = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    return {
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
        "spec": {
            **{field: claim["spec"][field] for field in ("accessModes", "storageClassName", "volumeMode")},
            "capacity": size,
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **owner},
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "hostPath": {"path": f"/kubewright-sandbox/{name}"},  # A volume needs a source; nothing touches it.
        },
    }
