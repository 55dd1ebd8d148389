"""A plan saved for review, which `up` later holds itself to. It names the changes and holds none of their values."""

import hmac
import os
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from kubewright.engine.planner import Planner
from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import SECRET
from kubewright.graph.nodes import Graph
from kubewright.graph.plan import Plan
from kubewright.graph.values import Json, Path, dig
from kubewright.kube.apis import CONFIG_MAPS, NAMESPACES
from kubewright.manifest.parsing import decode_text
from kubewright.providers.cluster import get_if_allowed
from kubewright.providers.context import Context
from kubewright.providers.objects.describing import some
from kubewright.state.document import ClusterRecord

KEY_VARIABLE = "KUBEWRIGHT_PLAN_KEY"
_AGAIN = "Nothing was changed. Run `plan --out` again, and review the new plan."

Digest: TypeAlias = Callable[[Json], str]
Keeper: TypeAlias = Literal["environment", "vault", "namespace", "cluster", "nothing"]
"""What holds the key of the digests. It is never in the file, so that no one can test guesses at a secret."""
Contents: TypeAlias = dict[str, dict[Path, Json]]
"""By change, in words: each value that it depends on."""


class SavedPlan(Struct, rename="camel", forbid_unknown_fields=True):
    kubewright_plan: Literal[1]
    stack: str
    namespace: str
    targets: tuple[str, ...]
    adopt: bool
    force_conflicts: bool
    no_hooks: bool
    keeper: Keeper
    salt: bytes
    clusters: dict[str, ClusterRecord]
    changes: dict[str, str]
    volatile: frozenset[str]
    """The places whose values differ from one plan to the next, such as a chart's random password."""


def read(data: bytes, origin: str) -> SavedPlan:
    try:
        return msgspec.json.decode(decode_text(data, origin), type=SavedPlan)
    except msgspec.DecodeError as error:
        raise KubewrightError(f"{origin} is not a plan: {error}", remedy="Give what `plan --out` wrote.") from None


def may_vary(graph: Graph) -> bool:
    """Charts may render at random, and `restart_on` uses a key that a new stack does not have yet."""
    return any(node.type == "chart" or node.options.restart_on for node in graph.nodes)


def contents(planner: Planner, plan: Plan) -> Contents:
    context, catalog = planner.context, planner.catalog
    found: dict[str, Json] = {f"{change.action} {change.key}": {} for change in plan.pending}
    for step in (*context.steps.values(), *planner.removals):
        for number, line in enumerate(line for line in step.lines if line.action != "unchanged"):
            live = step.live if line is step.change else None
            before = {field.path: _values(live, field.path) for field in line.diff}
            facts = {"before": before, "uid": dig(live, "metadata", "uid"), "lost": sorted(line.data_loss)}
            wanted = context.provider(step.record.type).content(step) if step.resource and not number else None
            found[f"{line.action} {line.key}"] = facts | {"wanted": wanted}
    for node in planner.deferred:
        inputs = catalog.evaluate(catalog.tree.nodes[node].inputs).value
        drafts = [draft.child.body for draft in catalog.drafts.get(node, ())]
        found[f"inputs of {'/'.join(catalog.tree.origins[node])}"] = [inputs, drafts]
    return {name: dict(_leaves(value)) for name, value in found.items()}


def _values(live: Json, path: str) -> list[Json]:
    try:
        return [value for _, value in fieldpath.find(live, fieldpath.parse(path))]
    except KubewrightError:  # An item's key may hold a bracket or a comma.
        return []


def _leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    if value and isinstance(value, dict | list):
        for place, item in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, place))
    else:
        yield path, value


async def _key(context: Context, keeper: Keeper) -> str | None:
    cluster = min(context.clusters.connected, key=lambda one: one.name, default=None)
    if keeper == "environment":
        return os.environ.get(KEY_VARIABLE)
    if keeper == "nothing" or cluster is None:
        return None
    if keeper == "vault":
        return None if cluster.vault.is_new else cluster.vault.digest(b"plan")
    # Before there is a vault: a random UID that only the cluster's users can read, and that state does not hold.
    own = CONFIG_MAPS, context.stack.namespace, "kube-root-ca.crt"
    witness = await get_if_allowed(cluster.client, *(own if keeper == "namespace" else (NAMESPACES, "", "kube-public")))
    return witness["metadata"]["uid"] if witness else None


def _digester(key: str, salt: bytes) -> Digest:
    keyed = hmac.digest(os.fsencode(key), salt, "sha256")
    return lambda value: hmac.digest(keyed, msgspec.json.encode(value), "sha256")[:16].hex()


def _marks(context: Context, digest: Digest) -> dict[str, ClusterRecord]:
    records = {one.name: context.journal.state.clusters[one.name] for one in context.clusters.connected}
    return {
        name: ClusterRecord(one.uid and digest(one.uid), one.ca and digest(one.ca)) for name, one in records.items()
    }


def _seals(found: Contents, volatile: frozenset[str], digest: Digest) -> dict[str, str]:
    return {
        name: digest([one for one in values.items() if not (volatile and digest((name, one[0])) in volatile)])
        for name, values in found.items()
    }


async def seal(planner: Planner, plan: Plan, earlier: Contents | None) -> SavedPlan:
    """`earlier` is of another plan of the same program, where `may_vary`."""
    context, settings, found = planner.context, planner.context.settings, contents(planner, plan)
    keepers: tuple[Keeper, ...] = ("environment", "vault", "namespace", "cluster", "nothing")
    for keeper in keepers:
        if key := await _key(context, keeper):
            break
    if keeper == "nothing" and (context.secrets or any(one.key.group_kind == SECRET for one in plan.changes)):
        raise KubewrightError(
            "this plan holds secrets, and there is no cluster yet to keep a key for their digests",
            remedy=f"Set {KEY_VARIABLE} to a long random text, for both `plan --out` and `up --plan`.",
        )
    salt = os.urandom(16)
    digest = _digester(key or "", salt)
    volatile = frozenset(
        digest((name, path))
        for name, values in (earlier or {}).items()
        for path, value in found.get(name, {}).items()
        if values.get(path, msgspec.UNSET) != value
    )
    chosen = settings.targets or (), settings.adopt, settings.force_conflicts, not settings.hooks
    sealed = _marks(context, digest), _seals(found, volatile, digest), volatile
    return SavedPlan(1, plan.stack, context.stack.namespace, *chosen, keeper, salt, *sealed)


async def verify(saved: SavedPlan, planner: Planner, plan: Plan) -> None:
    context = planner.context
    if (saved.stack, saved.namespace) != (plan.stack, context.stack.namespace):
        raise KubewrightError(
            f"the saved plan is of {saved.stack} in namespace {saved.namespace}, "
            f"not of {plan.stack} in {context.stack.namespace}",
            remedy="Check --project, --stack and -n. Nothing was changed.",
        )
    digest = _digester(await _key(context, saved.keeper) or "", saved.salt)
    marks = _marks(context, digest)
    if marks.keys() != saved.clusters.keys() or any(
        one.same_as(marks[n]) is False for n, one in saved.clusters.items()
    ):
        other_key = {"environment": f", or with another {KEY_VARIABLE}", "vault": ", or the stack was made anew since"}
        message = f"the saved plan was made for another cluster{other_key.get(saved.keeper, '')}"
        raise KubewrightError(message, remedy=_AGAIN)
    now = _seals(contents(planner, plan), saved.volatile, digest)
    findings = {
        "new": [name for name in now if name not in saved.changes],
        "no longer due": [name for name in saved.changes if name not in now],
        "with other values": [name for name, one in now.items() if saved.changes.get(name, one) != one],
    }
    if lines := [f"\n  {word}: {some(names)}" for word, names in findings.items() if names]:
        raise KubewrightError("the changes are no longer those of the saved plan" + "".join(lines), remedy=_AGAIN)


def refuse_surprises(saved: SavedPlan, plan: Plan) -> None:
    """What was deferred may be created or updated. A delete or a replacement must have been seen."""
    names = (f"{change.action} {change.key}" for change in plan.pending if change.action in ("delete", "replace"))
    if unseen := [name for name in names if name not in saved.changes]:
        remedy = "Run `plan --out` again: it can now show this."
        raise KubewrightError(f"the saved plan does not have this: {some(unseen)}", remedy=remedy)
