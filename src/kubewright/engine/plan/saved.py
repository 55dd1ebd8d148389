"""A plan saved for review, which `up` is later held to. It names the changes and holds none of their values."""

import hmac
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from kubewright.cluster.reads import get_if_allowed
from kubewright.contracts.view import Session
from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.guards.problem import Guard, Problem, Reason
from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SECRET
from kubewright.graph.values import Json, Path
from kubewright.graph.words import first_few
from kubewright.kube.apis import CONFIG_MAPS, NAMESPACES
from kubewright.manifest.parser import decode_text
from kubewright.state.document import ClusterRecord

KEY_VARIABLE = "KUBEWRIGHT_PLAN_KEY"
_AGAIN = "Nothing was changed. Run `plan --out` again, and review the new plan."
_INPUTS, _OUTPUT = "inputs", "output"

Digest: TypeAlias = Callable[[Json], str]
KeySource: TypeAlias = Literal["environment", "vault", "namespace", "cluster", "nothing"]
"""Where the key of the digests comes from. It is never in the file, so that no one can test guesses at a secret."""


class PlanItem(NamedTuple):
    """An action and the whole key of its object; the inputs of a deferred node and its origin; or an output."""

    action: str
    subject: tuple[str, ...]

    def __str__(self) -> str:
        if self.action == _INPUTS:
            return f"inputs of {'/'.join(self.subject)}"
        if self.action == _OUTPUT:
            return f"output {self.subject[0]}"
        key = Key(*self.subject)
        return f"{self.action} {key}" + (f" ({key.group})" if key.group else "")


Values: TypeAlias = dict[PlanItem, dict[Path, Json]]
"""For each item, every value that it depends on."""


class SavedPlan(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    kubewright_plan: Literal[2]
    stack: str
    namespace: str
    targets: tuple[str, ...]
    adopt: bool
    force_conflicts: bool
    no_hooks: bool
    key_source: KeySource
    salt: bytes
    clusters: dict[str, ClusterRecord]
    changes: list[tuple[PlanItem, str]]
    """Each with the digest of its values."""
    volatile: frozenset[str]
    """The places whose values differ from one plan to the next, such as a chart's random password."""
    strict: bool = False
    create_stack: bool = False
    config: dict[str, str] = {}
    """A digest of each setting that was given for the run alone."""


def read(data: bytes, origin: str) -> SavedPlan:
    try:
        return msgspec.json.decode(decode_text(data, origin), type=SavedPlan)
    except msgspec.DecodeError as error:
        remedy = "Give a file that `plan --out` wrote, with this version of kubewright."
        raise KubewrightError(f"{origin} is not a plan: {error}", remedy=remedy) from None


def values_of(changes: ChangeSet) -> Values:
    found: dict[PlanItem, Json] = {PlanItem("deferred", tuple(change.key)): {} for change in changes.deferred}
    found |= {PlanItem(_INPUTS, origin): inputs for origin, inputs in changes.deferred_inputs.items()}
    for output in changes.outputs:
        found[PlanItem(_OUTPUT, (output.name,))] = [] if output.after is msgspec.UNSET else [output.after]
    for step in changes.steps:
        pending = [operation for operation in step.shown if operation.action != "unchanged"]
        for operation in pending:
            overwritten = {
                fieldpath.spell(field.path): [value for _, value in fieldpath.find(operation.live, field.path)]
                for field in operation.diff
            }
            found[PlanItem(operation.action, tuple(operation.key))] = {
                "before": overwritten,
                "uid": operation.uid,
                "lost": sorted(map(msgspec.json.encode, operation.losses)),
                "wanted": [step.resource.body, step.content] if step.resource and operation is pending[0] else None,
            }
    return {item: dict(_leaves(value)) for item, value in found.items()}


def _leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    if value and isinstance(value, dict | list):
        for place, item in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, place))
    else:
        yield path, value


def digests_of(values: Values, volatile: frozenset[str], digest: Digest) -> dict[PlanItem, str]:
    def is_bound(item: PlanItem, path: Path) -> bool:
        return not volatile or digest((item, path)) not in volatile

    return {
        item: digest([(path, value) for path, value in leaves.items() if is_bound(item, path)])
        for item, leaves in values.items()
    }


def mismatches(saved: dict[PlanItem, str], now: dict[PlanItem, str]) -> list[str]:
    findings = {
        "new": [item for item in now if item not in saved],
        "no longer needed": [item for item in saved if item not in now],
        "with other values": [item for item, digest in now.items() if saved.get(item, digest) != digest],
    }
    return [f"{words}: {first_few(items)}" for words, items in findings.items() if items]


def unreviewed_destruction(saved: dict[PlanItem, str], changes: ChangeSet) -> list[PlanItem]:
    """What was deferred may be created or updated. A delete, a replacement or a loss must have been seen."""
    items = (
        PlanItem(operation.action, tuple(operation.key))
        for _, operation in changes.operations()
        if not operation.hidden and (operation.action in ("delete", "replace") or operation.losses)
    )
    return [item for item in items if item not in saved]


async def _key(session: Session, source: KeySource) -> str | None:
    cluster = min(session.connections.connected, key=lambda cluster: cluster.name, default=None)
    if source == "environment":
        return os.environ.get(KEY_VARIABLE)
    if source == "nothing" or cluster is None:
        return None
    if source == "vault":
        return None if cluster.vault.is_new else cluster.vault.digest(b"plan")
    # Before there is a vault: a random UID that only the cluster's users can read, and that state does not hold.
    if source == "namespace":
        witness = await get_if_allowed(cluster.client, CONFIG_MAPS, cluster.state_namespace, "kube-root-ca.crt")
    else:
        witness = await get_if_allowed(cluster.client, NAMESPACES, "", "kube-public")
    return witness["metadata"]["uid"] if witness else None


def _keyed_digest(key: str | None, salt: bytes) -> Digest:
    salted = hmac.digest(os.fsencode(key or ""), salt, "sha256")
    return lambda value: hmac.digest(salted, msgspec.json.encode(value), "sha256")[:16].hex()


def _cluster_identities(session: Session, digest: Digest) -> dict[str, ClusterRecord]:
    recorded = (
        (cluster.name, session.journal.state.clusters[cluster.name]) for cluster in session.connections.connected
    )
    return {
        name: ClusterRecord(
            uid=record.uid and digest(record.uid),
            namespace_uid=record.namespace_uid and digest(record.namespace_uid),
            ca=record.ca and digest(record.ca),
            server=record.server and digest(record.server),
        )
        for name, record in recorded
    }


async def save(session: Session, changes: ChangeSet, earlier: Values | None, config: Mapping[str, Json]) -> SavedPlan:
    """`earlier` comes from a second plan of the same program. Values that differ between the two are not checked."""
    sources: tuple[KeySource, ...] = ("environment", "vault", "namespace", "cluster", "nothing")
    for source in sources:
        if key := await _key(session, source):
            break
    keys = [*(step.key for step in changes.steps), *(change.key for change in changes.deferred)]
    if source == "nothing" and (session.secrets or any(planned.group_kind == SECRET for planned in keys)):
        raise KubewrightError(
            "this plan holds secrets, and there is no cluster yet to keep a key for their digests",
            remedy=f"Set {KEY_VARIABLE} to a long random text, for both `plan --out` and `up --plan`.",
        )
    salt, values, settings, stack = os.urandom(16), values_of(changes), session.settings, session.journal.stack
    digest = _keyed_digest(key, salt)
    volatile = frozenset(
        digest((item, path))
        for item, earlier_leaves in (earlier or {}).items()
        for path, value in values.get(item, {}).items()
        if earlier_leaves.get(path, msgspec.UNSET) != value
    )
    return SavedPlan(
        kubewright_plan=2,
        stack=str(stack),
        namespace=stack.namespace,
        targets=settings.targets or (),
        adopt=settings.adopt,
        force_conflicts=settings.force_conflicts,
        no_hooks=not settings.hooks,
        key_source=source,
        salt=salt,
        clusters=_cluster_identities(session, digest),
        changes=list(digests_of(values, volatile, digest).items()),
        volatile=volatile,
        strict=settings.strict,
        create_stack=not settings.known_stack_only,
        config=_config_digests(config, digest),
    )


def _config_digests(config: Mapping[str, Json], digest: Digest) -> dict[str, str]:
    return {name: digest([name, *_leaves(value)]) for name, value in config.items()}


def guard_for(session: Session, saved: SavedPlan, config: Mapping[str, Json]) -> Guard:
    async def guard(changes: ChangeSet) -> list[Problem]:
        error = None
        if changes.round is Round.FIRST:
            error = await _why_not_the_same(session, saved, changes, config)
        elif changes.round is Round.LATE and (unseen := unreviewed_destruction(dict(saved.changes), changes)):
            remedy = "Run `plan --out` again: it can now show this."
            error = KubewrightError(f"the saved plan does not include: {first_few(unseen)}", remedy=remedy)
        return [Problem(Reason.NOT_REVIEWED, error)] if error else []

    return guard


async def _why_not_the_same(
    session: Session, saved: SavedPlan, changes: ChangeSet, config: Mapping[str, Json]
) -> KubewrightError | None:
    stack = session.journal.stack
    if (saved.stack, saved.namespace) != (str(stack), stack.namespace):
        return KubewrightError(
            f"the saved plan is for {saved.stack} in namespace {saved.namespace}, not {stack} in {stack.namespace}",
            remedy="Check --project, --stack and -n. Nothing was changed.",
        )
    digest = _keyed_digest(await _key(session, saved.key_source), saved.salt)
    clusters = _cluster_identities(session, digest)
    if clusters.keys() != saved.clusters.keys() or any(
        identity.same_as(clusters[name]) is False for name, identity in saved.clusters.items()
    ):
        other_key = {
            "environment": f", or with another {KEY_VARIABLE}",
            "vault": ", or the stack has been recreated since",
        }
        message = f"the saved plan was made for another cluster{other_key.get(saved.key_source, '')}"
        return KubewrightError(message, remedy=_AGAIN)
    if differing := {name for name, _ in saved.config.items() ^ _config_digests(config, digest).items()}:
        return KubewrightError(
            f"--config is not as it was for the saved plan: {first_few(sorted(differing))}",
            remedy="Give `up` the same --config as `plan --out`. Nothing was changed.",
        )
    if found := mismatches(dict(saved.changes), digests_of(values_of(changes), saved.volatile, digest)):
        return KubewrightError(
            "\n  ".join(["the changes are no longer those of the saved plan", *found]), remedy=_AGAIN
        )
    return None
