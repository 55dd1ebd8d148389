"""A Service that stops being headless."""

from kubewright.contracts.steps import Step
from kubewright.graph.values import Manifest, dig
from kubewright.providers.object.plan import ObjectPlanner
from kubewright.providers.object.target import ObjectWrite
from kubewright.ssa import managers


class ServicePlanner(ObjectPlanner):
    async def replace_if_needed(self, live: Manifest, manifest: Manifest, result: Manifest) -> Step[ObjectWrite] | None:
        """The server silently keeps a `clusterIP: None` that an apply drops."""
        was_declared = not self.target.managers.isdisjoint(managers.managers_of(live, ("spec", "clusterIP")))
        if was_declared and not dig(manifest, "spec", "clusterIP") and dig(result, "spec", "clusterIP") == "None":
            return await self.replace(live, ["spec.clusterIP"])
        return await super().replace_if_needed(live, manifest, result)
