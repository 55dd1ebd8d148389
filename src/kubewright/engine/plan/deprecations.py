"""Warning, in the plan, of the API versions that are deprecated."""

from collections import defaultdict

from kubewright.contracts.view import Session
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, crd_key
from kubewright.graph.words import first_few
from kubewright.kube.definitions import versions_of


def notes(session: Session, changes: ChangeSet) -> list[str]:
    """One for each kind and version, whether or not its objects change."""
    users: dict[tuple[str, str, str], list[Key]] = defaultdict(list)
    for step in changes.steps:
        if step.resource and session.registry.takes_manifest(step.record.type) and step.key.group_kind != CRD:
            users[step.key.cluster, step.record.api_version, step.key.kind].append(step.key)
    warnings = ((_warning(session, changes, *place), keys) for place, keys in users.items())
    return [f"deprecated API: {text} (used by {first_few(keys)})" for text, keys in warnings if text]


def _warning(session: Session, changes: ChangeSet, cluster_name: str, api_version: str, kind: str) -> str | None:
    """As the program's own CRD will have it, else as the server said when the objects were read."""
    cluster = session.connections[cluster_name]
    if (api := cluster.api(api_version, kind)) is None:
        return None
    if (crd := changes.desired.get(crd_key(api.group, api.plural, cluster_name))) is None:
        return cluster.client.deprecation(api)
    for version in versions_of(crd.body):
        if version.get("name") == api.version and version.get("deprecated"):
            return version.get("deprecationWarning") or f"{api_version} {kind} is deprecated"
    return None
