"""Reads, once for each kind, whether its CRD shows that its objects report readiness."""

import asyncio
from collections import defaultdict

from kubewright.graph.kinds import is_built_in
from kubewright.graph.values import Manifest
from kubewright.kube.apis import CRDS
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.readiness.custom import rule_of_crd
from kubewright.readiness.operators import OPERATORS, READY
from kubewright.readiness.signals import OperatorRule


class CrdRules:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._rules: dict[Api, OperatorRule] = {}
        self._locks: defaultdict[Api, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def rule_for(self, api: Api, obj: Manifest) -> OperatorRule | None:
        """Return None, at no cost, where the CRD could add nothing to what is known."""
        if is_built_in(api.group) or (api.group, api.kind) in OPERATORS or READY.is_reported(obj):
            return None
        async with self._locks[api]:
            if api not in self._rules:
                self._rules[api] = await self._read(api)
        return self._rules[api]

    async def _read(self, api: Api) -> OperatorRule:
        try:
            crd = await self._client.get(CRDS, "", f"{api.plural}.{api.group}")
        except ApiError as error:
            if error.status != 403:
                raise
            return OperatorRule(is_unknown=True)
        # An aggregated API has no CRD.
        return rule_of_crd(crd, api.version) if crd else OperatorRule()
