"""A binding that moves to another role."""

from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.objects import refusals
from kubewright.providers.objects.checking import Check


class BindingCheck(Check):
    async def _update(self, live: Manifest) -> Step:
        """For a user who may not bind at will, the server misses a role that is yet to come before all else."""
        step = await super()._update(live)
        if step.change.unchecked and any(field.path.startswith("roleRef") for field in step.change.diff):
            try:
                unmoved = self.form | {"roleRef": live["roleRef"]}
                await self.client.apply(self.api, unmoved, manager=self.manager, force=True, dry_run=True)
            except ApiError as error:
                if refusals.is_about_form(error):
                    raise
            await self.shape(None)
            step.change.action = "replace"
            step.change.notes.append("roleRef cannot be changed")
        return step
