"""A stack's outputs: plain ones in state, secret ones in a vault."""

from kubewright.engine import gke
from kubewright.engine.catalog import Catalog
from kubewright.engine.evaluation import Evaluated, locate
from kubewright.graph.errors import KubewrightError
from kubewright.graph.plan import HIDDEN
from kubewright.graph.values import Json, Ref, Value, dig
from kubewright.providers.context import Context
from kubewright.state.document import Output


def evaluate(catalog: Catalog, exports: dict[str, Value]) -> dict[str, Evaluated]:
    found = {}
    for name, value in exports.items():
        try:
            found[name] = catalog.evaluate(value)
        except KubewrightError as error:
            raise error.about(f"output {name}") from None
    return found


async def record(context: Context, catalog: Catalog, exports: dict[str, Value]) -> None:
    """An output that is not known keeps its last value."""
    before, after = context.journal.state.outputs, dict[str, Output]()
    for name, found in evaluate(catalog, exports).items():
        if found.needs:
            after |= {name: before[name]} if name in before else {}
        elif found.secret or context.secrets.shapes_in(found.value):
            cluster = min(context.clusters.connected or [await gke.any_cluster(context)], key=lambda one: one.name)
            cluster.vault.put(f"output:{name}", found.value)
            after[name] = Output(vault=cluster.name)
        else:
            source = exports[name]
            keys = catalog.keys.get(source.node, []) if isinstance(source, Ref) else []
            after[name] = Output(
                found.value, field=(keys[0], source.path) if found.reads == set(keys) != set() else None
            )
    for cluster in context.clusters.connected:
        for name, output in before.items():
            if output.vault == cluster.name != after.get(name, Output()).vault:
                cluster.vault.drop(f"output:{name}")
    context.journal.state.outputs = after


def mirror(output: Output, live: Json) -> None:
    """Bring an output that mirrors a field up to date."""
    if output.field and (path := locate(live, output.field[1])):
        output.value = dig(live, *path)


async def read(context: Context) -> dict[str, Json]:
    values = {}
    for name, output in context.journal.state.outputs.items():
        if output.vault is None:
            values[name] = output.value
        elif context.settings.show_secrets:
            vault = (await context.clusters.recorded(output.vault)).vault
            if vault.is_new:
                raise KubewrightError(
                    f"the secret output {name} is in a vault that is missing, or that you may not read"
                )
            values[name] = vault.get(f"output:{name}")
        else:
            values[name] = HIDDEN
    return values
