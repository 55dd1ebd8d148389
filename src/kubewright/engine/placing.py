"""Which cluster, and which default namespace, a node's `cluster` option stands for."""

from kubewright.engine import gke
from kubewright.engine.catalog import Catalog
from kubewright.engine.drafts import Placement
from kubewright.engine.evaluation import Need
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import dig
from kubewright.providers.context import Context


class Placer:
    def __init__(self, catalog: Catalog, namespace: str, context: Context | None) -> None:
        self._catalog, self._tree, self._namespace, self._context = catalog, catalog.tree, namespace, context
        self._placements: dict[int | None, Placement] = {}

    async def place(self, index: int | None) -> Placement | list[Need]:
        if index not in self._placements:
            if isinstance(found := await self._locate(index), list):
                return found
            self._placements[index] = found
        return self._placements[index]

    async def _locate(self, index: int | None) -> Placement | list[Need]:
        context, alias, locator, namespace = self._context, "", {}, None
        if index is not None:
            node = self._tree.nodes[index]
            alias = "/".join(step.partition(":")[2] for step in self._tree.origins[index])
            made = index if node.type == gke.CLUSTER else gke.behind_kubeconfig(self._tree.nodes, node)
            if made is not None:
                given = self._catalog.evaluate(dig(node.inputs, "namespace"))
                namespace, step = given.value, self._catalog.step_of(made)
                if context:
                    if step is None or not step.live or (step.action in ("create", "replace") and not step.applied):
                        return [Need(made, step.key, ()) if step else Need(made)]
                    if given.needs:
                        return given.needs
                    alias, locator = gke.alias_of(context, step), {"gke": step.live["fullName"]}
            elif node.type == "cluster":
                inputs = self._catalog.evaluate(node.inputs)
                if inputs.needs and context:
                    return inputs.needs
                if empty := [name for name in ("kubeconfig", "context") if inputs.value.get(name) == ""]:
                    remedy = "Give it a value, or leave it out to use the stack's own."
                    raise KubewrightError(f"the {empty[0]} is empty for {self._tree.name(index)}", remedy=remedy)
                if not isinstance(namespace := inputs.value.get("namespace"), str | None):
                    raise KubewrightError(f"the namespace of {self._tree.name(index)} must be text")
                locator = {name: str(text) for name in ("kubeconfig", "context") if (text := inputs.value.get(name))}
            else:
                raise KubewrightError(f"its cluster option names {self._tree.name(index)}, which is no cluster")
        if context is None:
            return Placement(None, alias if locator or not namespace else "", namespace or self._namespace)
        try:
            cluster = await context.clusters.declared(alias, locator)
        except KubewrightError as error:
            if index is None and any(node.type == gke.CLUSTER for node in self._tree.nodes):
                error.remedy = (
                    f"To put it on a GKE cluster of the stack, give it the `cluster` option. {error.remedy or ''}"
                )
            raise
        if locator and not namespace:
            namespace = context.clusters.default_namespace(alias, cluster)
        return Placement(cluster, cluster.name, namespace or self._namespace)
