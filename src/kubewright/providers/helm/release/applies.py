"""Helm's applies and patches, which must have the result that the plan showed for the object."""

import msgspec

from kubewright.cluster import writes
from kubewright.cluster.cluster import Cluster
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import SECRET
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json
from kubewright.providers.helm.release.objects import HELM
from kubewright.ssa import ceded, errors, local_apply, normalize


async def relay_apply(cluster: Cluster, request: Request, planned_live: Manifest | None) -> bytes:
    """Pass the apply on, unless a field gives way to another manager or an apply cannot express the manifest."""
    client, sent = cluster.client, msgspec.json.decode(request.body or b"{}")
    key = key_of(sent, cluster.name)
    manifest = normalize.for_apply(key, normalize.with_empty_texts(key, sent))
    needs_care = planned_live and (
        ceded.find(key, manifest, planned_live, [HELM]) or local_apply.is_needed(sent, planned_live, HELM, [HELM])
    )
    if not needs_care:
        try:
            reply = await client.relay(request)
            assert isinstance(reply, bytes)
            return reply
        except ApiError as error:
            if not errors.cannot_key_list(error):
                raise
    api = cluster.discovery.find(sent["apiVersion"], key.kind) or cluster.served(key, sent["apiVersion"])
    assert api
    must_create = manifest["metadata"].pop("resourceVersion", None) and not planned_live
    if must_create or (live := await client.get(api, key.namespace, key.name)) is None:
        return to_json(await writes.create(client, api, manifest, HELM))
    ceded.leave_out(key, manifest, live, [HELM])
    force = request.query.get("force") == "true"
    return to_json(await writes.update(client, api, manifest, live, HELM, force=force))


def without_ceded_fields(patch: bytes, live: Manifest) -> bytes:
    """Helm 3 patches an object back to its manifest, which would empty a placeholder that another manager filled."""
    key, fields = key_of(live), msgspec.json.decode(patch)
    if not isinstance(fields, dict):
        return patch
    texts = (fields.get("stringData") or {}) if key.group_kind == SECRET else {}
    for name in [name for name, text in texts.items() if text == ""]:
        fields["data"] = (fields.get("data") or {}) | {name: texts.pop(name)}
    if not ceded.find(key, fields, live, [HELM]):
        return patch
    ceded.leave_out(key, fields, live, [HELM])
    return to_json(fields)
