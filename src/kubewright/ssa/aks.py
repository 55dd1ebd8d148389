"""AKS edits the `namespaceSelector` of every webhook to exclude its own namespaces. That edit is not drift.

A selector is atomic, so the edit also takes the whole field from its manager.
"""

from kubewright.graph.identity import Key
from kubewright.graph.kinds import ADMISSION
from kubewright.graph.values import Manifest, dig
from kubewright.ssa import managers

_ENFORCER = "admissionsenforcer"
_SELECTOR = "namespaceSelector"


def keep_exclusions(key: Key, manifest: Manifest, live: Manifest | None) -> None:
    """Send the live selector where it is the declared one plus AKS's exclusions. AKS adds them again to a new one."""
    webhooks = manifest.get("webhooks")
    if key.group != ADMISSION or live is None or not isinstance(webhooks, list):
        return
    for name, enforced in _enforced_selectors(live).items():
        for webhook in webhooks:
            declared = dig(webhook, _SELECTOR)
            is_declared = dig(webhook, "name") == name and isinstance(declared, dict)
            if is_declared and _without_exclusions(declared) == _without_exclusions(enforced):
                webhook[_SELECTOR] = enforced


def with_own_selectors(owned: Manifest, live: Manifest) -> Manifest:
    """Return a manager's values as they were before AKS took the selectors from it."""
    if not (enforced := _enforced_selectors(live)) or "webhooks" not in owned:
        return owned
    own = {name: rest for name, selector in enforced.items() if (rest := _without_exclusions(selector))}
    webhooks = [
        webhook | {_SELECTOR: own[webhook["name"]]} if webhook["name"] in own else webhook
        for webhook in owned["webhooks"]
    ]
    return owned | {"webhooks": webhooks}


def _enforced_selectors(live: Manifest) -> dict[str, Manifest]:
    """The selectors that AKS manages, by the name of their webhook."""
    if not live.get("apiVersion", "").startswith(f"{ADMISSION}/"):
        return {}
    return {
        webhook["name"]: webhook[_SELECTOR]
        for index, webhook in enumerate(live.get("webhooks", ()))
        if _ENFORCER in managers.managers_of(live, ("webhooks", index, _SELECTOR))
    }


def _without_exclusions(selector: Manifest) -> Manifest:
    expressions = selector.get("matchExpressions")
    if isinstance(expressions, list):
        selector = selector | {"matchExpressions": [item for item in expressions if not _is_exclusion(item)]}
    return {name: value for name, value in selector.items() if value}


def _is_exclusion(expression: Manifest) -> bool:
    label = str(dig(expression, "key"))
    is_aks_label = label == "control-plane" or label.startswith("kubernetes.azure.com/")
    return is_aks_label and dig(expression, "operator") == "NotIn"
