"""Stack references: reading the outputs that another stack has recorded. Nothing is written, and no lock is taken."""

from msgspec import Struct

from kubewright.cluster.identity import identify
from kubewright.contracts.view import Session
from kubewright.engine.resolve.evaluate import Absent, Evaluated, part_of
from kubewright.engine.resolve.placement import Visit
from kubewright.engine.session import store_outside_cluster
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.inputs import typed
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json, Manifest, Path
from kubewright.graph.words import first_few
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.project.stacks import check_namespace
from kubewright.state import document
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import State
from kubewright.state.labels import ROLE, owner_of
from kubewright.state.store import StackId, Store
from kubewright.state.vault import Vault, output_entry


class Reference(Struct, frozen=True):
    project: str
    stack: str
    namespace: str | None = None
    state: str = "cluster"

    @staticmethod
    def of(name: str, inputs: Manifest, own_stack: str) -> "Reference":
        given = {field: value for field, value in inputs.items() if value is not None}
        for field, value in given.items():
            if value == "":  # As from an unset variable, which must not choose the default.
                raise KubewrightError(f"its {field} is empty", remedy="Give it a value, or leave it out.")
        return typed({"project": name, "stack": own_stack} | given, Reference)

    def __str__(self) -> str:
        return f"{self.project}/{self.stack}"


class OtherStack(Struct, frozen=True):
    name: str
    outputs: dict[str, Json]
    secret_names: frozenset[str] = frozenset()
    unreadable: dict[str, KubewrightError] = {}
    """The secret outputs that cannot be read. Each is an error only where the program uses it."""

    def at(self, path: Path, secrets: Redactor) -> Evaluated:
        """What a reference to this path of the node yields."""
        if path[:1] not in ((), ("outputs",)):
            facts = {"name": self.name, "secretOutputNames": sorted(self.secret_names)}
            return part_of(Evaluated(facts), path, f"the stack {self.name}")
        if len(path) > 1:
            output = self._output(str(path[1]), secrets)
            return part_of(output, path[2:], f"the output {path[1]} of {self.name}")
        whole, prefix = Evaluated(), () if path else ("outputs",)
        names = sorted({*self.outputs, *self.unreadable})
        outputs = {name: whole.absorb(self._output(name, secrets), (*prefix, name)) for name in names}
        whole.value = outputs if path else {"name": self.name, "outputs": outputs}
        return whole

    def _output(self, name: str, secrets: Redactor) -> Evaluated:
        if error := self.unreadable.get(name):
            raise KubewrightError(
                f"the output {name} of {self.name} is secret, and {error.message}", remedy=error.remedy
            )
        if name not in self.outputs:
            known = sorted({*self.outputs, *self.unreadable})
            listing = f"It has {first_few(known)}." if known else "It has none yet: an `up` that succeeds records them."
            raise Absent(f"the stack {self.name}", f"output {name}", remedy=did_you_mean(name, known) or listing)
        if name not in self.secret_names:
            return Evaluated(self.outputs[name])
        secrets.add(self.outputs[name])
        return Evaluated(self.outputs[name], secret=[()])


async def read(session: Session, reference: Reference, visit: Visit) -> OtherStack:
    if reference.namespace:
        check_namespace(reference.namespace)
    store: Store
    if reference.state == "cluster":
        client, default_namespace = await visit()
        stack = StackId(reference.project, reference.stack, reference.namespace or default_namespace)
        store = ClusterStore(client, stack)
    else:
        stack = StackId(reference.project, reference.stack, reference.namespace or "")
        store = store_outside_cluster(reference.state, session.directory, stack)
    state = await _read_state(store, stack, visit)
    outputs = {name: output.value for name, output in state.outputs.items() if output.vault is None}
    in_vaults = {name: output.vault for name, output in state.outputs.items() if output.vault is not None}
    unreadable: dict[str, KubewrightError] = {}
    for cluster in set(in_vaults.values()):
        names = [name for name, holder in in_vaults.items() if holder == cluster]
        try:
            vault = await _open_vault(state, cluster, visit, holds_state=isinstance(store, ClusterStore))
            outputs |= {name: _secret_output(vault, name) for name in names}
        except KubewrightError as error:
            unreadable |= dict.fromkeys(names, error)
    return OtherStack(str(stack), outputs, frozenset(in_vaults), unreadable)


async def _read_state(store: Store, stack: StackId, visit: Visit) -> State:
    try:
        stored = await store.read()
    except ApiError as error:
        if error.status != 403:
            raise
        remedy = "Check the names, and give this user a Role that may get that Secret."
        raise KubewrightError(f"you may not read {store.location}, the state of {stack}", remedy=remedy) from None
    if stored is None:
        near = await _near_matches((await visit())[0], stack) if isinstance(store, ClusterStore) else None
        remedy = near or "Deploy it first, or check the reference's project, stack, namespace, cluster and state."
        raise KubewrightError(f"there is no stack {stack}: no state in {store.location}", remedy=remedy)
    state = document.decode(stored.data, store.location)
    if (state.project, state.stack, state.namespace) != (
        stack.project,
        stack.stack,
        stack.namespace or state.namespace,
    ):
        raise KubewrightError(
            f"{store.location} is the state of {state.project}/{state.stack} in namespace {state.namespace}",
            remedy="Check the reference's project, stack, namespace and state.",
        )
    return state


async def _open_vault(state: State, cluster: str, visit: Visit, *, holds_state: bool) -> Vault:
    """Another cluster may have a stack of the same name, whose secrets are not the ones that are meant."""
    client, _ = await visit()
    recorded = state.clusters[cluster]
    is_where_state_is = holds_state and "" in recorded.known_as
    if not is_where_state_is and recorded.same_as(await identify(client, state.namespace)) is False:
        message = f"it is kept in another cluster than {client.connection.server}"
        raise KubewrightError(message, remedy="Give the reference the cluster that has that stack's vault.")
    vault = await Vault.open(client, StackId(state.project, state.stack, state.namespace))
    if vault.is_forbidden:
        remedy = "Give this user a Role that may get that Secret."
        raise KubewrightError(f"you may not read {vault.location}", remedy=remedy)
    return vault


def _secret_output(vault: Vault, name: str) -> Json:
    if output_entry(name) not in vault:
        raise KubewrightError(f"it is gone from {vault.location}", remedy="Run `up` on that stack.")
    return vault.get(output_entry(name))


async def _near_matches(client: Client, wanted: StackId) -> str | None:
    """Among the stacks that the user may list: in all namespaces, or else in the one that was named."""
    for namespace in ("", wanted.namespace):
        try:
            listing = await client.list(SECRETS, namespace, labels=f"{ROLE}=state", metadata_only=True)
        except ApiError as error:
            if error.status != 403:
                raise
            continue
        return suggest(wanted, list(map(owner_of, listing.items)))
    return None


def suggest(wanted: StackId, stacks: list[StackId]) -> str | None:
    from difflib import get_close_matches

    names = get_close_matches(str(wanted), sorted(set(map(str, stacks))), n=3)
    names = names[:1] if str(wanted) in names else names
    near = [stack for stack in stacks if str(stack) in names]
    near.sort(key=lambda stack: (stack.namespace != wanted.namespace, names.index(str(stack)), stack.namespace))
    words = [f"{stack} in namespace {stack.namespace}" for stack in near[:3]]
    return f"Did you mean {' or '.join(words)}?" if words else None
