"""Warning, in the plan, of the API versions that are on their way out."""

from collections import defaultdict

from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD
from kubewright.kube.definitions import versions_of
from kubewright.providers.base import Step
from kubewright.providers.context import Context
from kubewright.providers.objects.describing import some
from kubewright.providers.objects.surroundings import crd_key


def notes(context: Context, steps: list[Step]) -> list[str]:
    """One for each kind and version, whether or not its objects change."""
    users: dict[tuple[str, str, str], list[Key]] = defaultdict(list)
    for step in steps:
        if step.resource and step.record.type in ("object", "patch") and step.key.group_kind != CRD:
            users[step.key.cluster, step.record.api_version, step.key.kind].append(step.key)
    warnings = ((_warning(context, *place), keys) for place, keys in users.items())
    return [f"deprecated API: {text} (used by {some(keys)})" for text, keys in warnings if text]


def _warning(context: Context, name: str, api_version: str, kind: str) -> str | None:
    """As the program's own CRD will have it, else as the server said when the objects were read."""
    cluster = context.clusters[name]
    if (api := cluster.api(api_version, kind)) is None:
        return None
    if crd := context.desired.get(crd_key(api, name)):
        marked = (one for one in versions_of(crd.body) if one.get("name") == api.version and one.get("deprecated"))
        return next((one.get("deprecationWarning") or f"{api_version} {kind} is deprecated" for one in marked), None)
    return cluster.client.deprecation(api)
