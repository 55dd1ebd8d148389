"""Jobs, whose Pod template gets labels from the server."""

from kubewright.graph.diff import Difference
from kubewright.graph.kinds import JOB_LABELS
from kubewright.graph.values import Manifest, dig
from kubewright.providers.object.plan import ObjectPlanner

_GENERATED = {("spec", "template", "metadata", "labels", label) for label in JOB_LABELS}


class JobPlanner(ObjectPlanner):
    async def replacement_diff(self, live: Manifest, manifest: Manifest) -> list[Difference]:
        """The new Job gets these labels again. A dry-run under another name gives them other values."""
        found = await super().replacement_diff(live, manifest)
        if dig(manifest, "spec", "manualSelector"):
            return found
        return [difference for difference in found if difference.path not in _GENERATED]
