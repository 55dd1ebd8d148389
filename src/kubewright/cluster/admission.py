"""Which requests a cluster's admission webhooks and policies look at."""

import asyncio

from kubewright.cluster.reads import list_if_allowed
from kubewright.graph.kinds import ADMISSION
from kubewright.graph.values import Manifest, dig
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api, Discovery
from kubewright.tools.tasks import gather_all

_KINDS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy")


class Admission:
    """Reads the rules once, when they are first needed."""

    def __init__(self, client: Client, discovery: Discovery) -> None:
        self._client, self._discovery = client, discovery
        self._rules: asyncio.Future[list[Manifest] | None] | None = None

    async def may_judge(self, operation: str, api: Api) -> bool:
        """Whether a CREATE or DELETE of this kind may be refused. True also for a user who cannot list the rules."""
        self._rules = self._rules or asyncio.ensure_future(self._read_rules())
        rules = await asyncio.shield(self._rules)
        return rules is None or any(_matches(rule, operation, api) for rule in rules)

    async def _read_rules(self) -> list[Manifest] | None:
        apis = filter(None, (self._discovery.preferred(ADMISSION, kind) for kind in _KINDS))
        listings = await gather_all(list_if_allowed(self._client, api, [""]) for api in apis)
        rules: list[Manifest] = []
        for items in listings:
            if items is None:
                return None
            for item in items:
                rules += dig(item, "spec", "matchConstraints", "resourceRules") or ()
                rules += [rule for webhook in item.get("webhooks", ()) for rule in webhook.get("rules", ())]
        return rules


def _matches(rule: Manifest, operation: str, api: Api) -> bool:
    """Versions and selectors are passed over, which can only cost a dry-run too many."""
    resources = {resource.partition("/")[0] for resource in rule.get("resources", ())}
    named = ((operation, rule.get("operations", ())), (api.group, rule.get("apiGroups", ())), (api.plural, resources))
    return all(wanted in listed or "*" in listed for wanted, listed in named)
