"""A binding that moves to a role that the same run creates."""

from msgspec.structs import replace

from kubewright.contracts.steps import Step
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.object.plan import IMMUTABLE, ObjectPlanner
from kubewright.providers.object.target import ObjectWrite
from kubewright.ssa import errors


class RoleBindingPlanner(ObjectPlanner):
    async def update(self, live: Manifest) -> Step[ObjectWrite]:
        """For a user without the `bind` right, the server reports the missing role and not the immutable `roleRef`."""
        step = await super().update(live)
        if not (step.own.unchecked and any(field.path[0] == "roleRef" for field in step.own.diff)):
            return step
        try:
            with_old_role = step.payload.manifest | {"roleRef": live["roleRef"]}
            await self.client.apply(self.api, with_old_role, manager=self.manager, force=True, dry_run=True)
        except ApiError as error:
            if errors.is_invalid(error):
                raise
        manifest = self.target.manifest(None)
        operation = replace(step.own, action="replace", intended=manifest).with_notes(f"roleRef {IMMUTABLE}")
        return self.step(operation, ObjectWrite(self.target, manifest))
