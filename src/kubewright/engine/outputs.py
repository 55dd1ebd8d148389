"""A stack's outputs: plain ones in state, secret ones in a vault."""

from collections.abc import Iterator

from msgspec import UNSET

from kubewright.contracts.view import Session
from kubewright.engine.plan.changeset import OutputChange
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import Evaluated, locate
from kubewright.engine.resolve.placement import any_cluster
from kubewright.graph.errors import KubewrightError
from kubewright.graph.plan import HIDDEN
from kubewright.graph.values import Json, Ref, Value, dig
from kubewright.state.document import Output
from kubewright.state.vault import output_entry


def evaluate(catalog: Catalog, exports: dict[str, Value]) -> dict[str, Evaluated]:
    found = {}
    for name, value in exports.items():
        try:
            found[name] = catalog.evaluate(value)
        except KubewrightError as error:
            raise error.about(f"output {name}") from None
    return found


def changes(session: Session, catalog: Catalog, exports: dict[str, Value]) -> Iterator[OutputChange]:
    """What a run would record differently. An output that follows live objects changes with them, and is left out."""
    if not session.journal.exists or session.settings.targets is not None:
        return
    before, now = session.journal.state.outputs, evaluate(catalog, exports)
    vaults = {cluster.name: cluster.vault for cluster in session.connections.connected if not cluster.vault.is_new}
    for name in before | now:
        old, new = before.get(name), now.get(name)
        if old and new and (new.needs or new.reads or (old.vault is not None and old.vault not in vaults)):
            continue
        is_secret = bool((old and old.vault is not None) or (new and _is_secret(session, new)))
        old_value = old.value if old else UNSET
        if old and old.vault in vaults:
            old_value = vaults[old.vault].get(output_entry(name))
        if old_value != (new_value := new.value if new else UNSET):
            yield OutputChange(name, old_value, new_value, is_secret)


def _is_secret(session: Session, found: Evaluated) -> bool:
    return bool(found.secret or session.secrets.shapes_in(found.value))


async def record(session: Session, catalog: Catalog, exports: dict[str, Value]) -> None:
    """An unknown output keeps its last value. With --target, so does one that is not read from a live object."""
    is_targeted = session.settings.targets is not None
    before = session.journal.state.outputs
    after = dict(before) if is_targeted else {}
    for name, found in evaluate(catalog, exports).items():
        if found.needs or (is_targeted and not found.reads):
            if name in before:
                after[name] = before[name]
        elif _is_secret(session, found):
            clusters = session.connections.connected or [await any_cluster(session, catalog.progress)]
            cluster = min(clusters, key=lambda cluster: cluster.name)
            cluster.vault.put(output_entry(name), found.value)
            after[name] = Output(vault=cluster.name)
        else:
            source = exports[name]
            keys = catalog.keys.get(source.node, []) if isinstance(source, Ref) else []
            after[name] = Output(
                found.value, field=(keys[0], source.path) if found.reads == set(keys) != set() else None
            )
    for cluster in session.connections.connected:
        for name, output in before.items():
            if output.vault == cluster.name != after.get(name, Output()).vault:
                cluster.vault.drop(output_entry(name))
    session.journal.state.outputs = after


def mirror(output: Output, live: Json) -> None:
    """Bring an output that mirrors a field up to date."""
    if output.field and (path := locate(live, output.field[1])):
        output.value = dig(live, *path)


async def read(session: Session) -> dict[str, Json]:
    values = {}
    for name, output in session.journal.state.outputs.items():
        if output.vault is None:
            values[name] = output.value
        elif session.settings.show_secrets:
            vault = (await session.connections.recorded(output.vault)).vault
            if vault.is_new:
                raise KubewrightError(
                    f"the secret output {name} is in a vault that is missing, or that you may not read",
                    remedy="Check that you may get Secrets in the stack's namespace.",
                )
            values[name] = vault.get(output_entry(name))
        else:
            values[name] = HIDDEN
    return values
