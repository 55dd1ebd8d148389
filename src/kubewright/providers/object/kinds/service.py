"""A Service that stops being headless, or that takes a port or an address that another of the stack's gives up."""

from msgspec.structs import replace

from kubewright.cluster.dry_runs import dry_run_create
from kubewright.contracts.steps import Step
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SERVICE
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import SERVICES
from kubewright.kube.errors import ApiError
from kubewright.providers.object.inconclusive import PartialCheck
from kubewright.providers.object.plan import ObjectPlanner
from kubewright.providers.object.recreate import addresses, node_ports, without_node_ports
from kubewright.providers.object.target import ObjectWrite
from kubewright.ssa import errors, managers
from kubewright.ssa.errors import Obstacle, Unchecked


class ServicePlanner(ObjectPlanner):
    async def plan(self) -> Step[ObjectWrite]:
        step, holders = await super().plan(), await self._holders()
        leaving = tuple(key for key in holders if key in self.view.leaving)
        notes = (f"{key} is deleted first, as it holds the same port or address" for key in leaving)
        step = step.with_own(step.own.with_notes(*notes))
        return replace(step, displaces=leaving, after=tuple(key for key in holders if key not in leaving))

    async def inconclusive(self, check: PartialCheck, error: ApiError) -> Unchecked:
        """The server stops at the first port that is taken, so the rest is checked without those that come free."""
        if not (errors.is_already_allocated(error) and (holders := await self._holders())):
            return await super().inconclusive(check, error)
        freed = {port for service in (*holders.values(), self.target.live or {}) for port in node_ports(service)}
        await dry_run_create(self.client, self.api, without_node_ports(self.target.manifest(None), freed), self.manager)
        return Unchecked(Obstacle.PORT_IN_USE)

    async def _holders(self) -> dict[Key, Manifest]:
        """The stack's live Services that have something that this one pins, and that give it up in this run."""
        wanted = _allocations(self.target.resource.body) - _allocations(self.target.live or {})
        if not wanted:
            return {}
        services = (key for key in self.view.records if key.group_kind == SERVICE and key.cluster == self.key.cluster)
        candidates = [key for key in services if key != self.key and not key.part and self._gives_up(key, wanted)]
        found = await self.cluster.read_objects(dict.fromkeys(candidates, SERVICES))
        return {key: live for key, live in found.items() if wanted & _allocations(live)}

    def _gives_up(self, key: Key, wanted: set[int | str]) -> bool:
        """A Service that stays keeps its node ports, unless it has none any longer or pins others."""
        if key not in self.neighbours.changing or (other := self.neighbours.declared(key)) is None:
            return key in self.view.leaving
        ports = dig(other.body, "spec", "ports")
        pins_others = isinstance(ports, list) and all(dig(port, "nodePort") for port in ports)
        has_none = dig(other.body, "spec", "type") not in ("NodePort", "LoadBalancer")
        return (has_none or pins_others) and not wanted & _allocations(other.body)

    async def update(self, live: Manifest) -> Step[ObjectWrite]:
        """The server keeps a `clusterIP: None` that an apply drops, unless the Service becomes an ExternalName."""
        spec = self.target.manifest(live).get("spec")
        was_declared = not self.target.managers.isdisjoint(managers.managers_of(live, ("spec", "clusterIP")))
        was_headless = was_declared and dig(live, "spec", "clusterIP") == "None"
        if was_headless and not dig(spec, "clusterIP") and dig(spec, "type") != "ExternalName":
            return await self.replace(live, ["spec.clusterIP"])
        return await super().update(live)


def _allocations(service: Manifest) -> set[int | str]:
    return {*node_ports(service), *addresses(service)}
