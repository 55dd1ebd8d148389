"""Whether anything in a run may still bring the target that a patch lacks."""

from kubewright.components import MODULES as COMPONENTS
from kubewright.engine import deferrals
from kubewright.engine.catalog import Catalog
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import namespace_key
from kubewright.providers.base import Step


def missing_targets(catalog: Catalog, steps: list[Step]) -> list[KubewrightError]:
    lacking = [step.resource for step in steps if step.record.type == "patch" and step.resource and not step.live]
    if not lacking or any(catalog.tree.nodes[node].type in COMPONENTS for node in catalog.waiting):
        return []
    from kubewright.providers.patch import missing_target

    coming = {name for _, name in deferrals.known_keys(catalog)}
    errors = []
    for patch in lacking:
        key = patch.key
        makers = [key._replace(part=""), *patch.waits_for]
        if key.namespace and (key.kind, key.name) in (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")):
            makers.append(namespace_key(key.namespace, key.cluster))
        made = any(
            (*one.group_kind, one.name) in coming or (one in catalog.steps and catalog.steps[one].action != "unchanged")
            for one in makers
        )
        if not (made or catalog.unsettled(patch.options.depends_on)):
            errors.append(missing_target(patch))
    return errors
