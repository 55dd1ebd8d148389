"""What `--strict` removes from an object, and what `status --strict` says of it."""

from collections.abc import Iterable

from msgspec import UNSET

from kubewright.contracts.steps import Resource
from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.graph.words import first_few
from kubewright.kube.errors import ApiError
from kubewright.providers.object.target import ObjectData, with_data
from kubewright.ssa import additions, managers, normalize
from kubewright.ssa.fields import Leaf, value_at
from kubewright.state.document import Record


def to_remove(resource: Resource, record: Record, live: Manifest, manager: str) -> frozenset[Leaf]:
    """The fields that people added. A Namespace that the stack only uses keeps them."""
    if ObjectData.of(record).borrowed or not _was_edited(live):
        return frozenset()
    return additions.find(live, manager, _declared(resource), record.ignored)


def with_filled_paths(record: Record, resource: Resource, live: Manifest, manager: str) -> Record:
    """Record the declared fields that are left to people, so that `status` can tell them from additions."""
    filled: list[str] = []
    if _was_edited(live):
        declared, manual = _declared(resource), additions.find(live, manager, {}, record.ignored)
        filled = additions.spelled(leaf for leaf in manual if value_at(declared, leaf) not in (UNSET, None))
    return record if filled == ObjectData.of(record).filled else with_data(record, filled=filled)


def added_paths(record: Record, live: Manifest, manager: str) -> list[str]:
    """As `to_remove`, from state alone."""
    data = ObjectData.of(record)
    if data.borrowed:
        return []
    left_to_others = [*record.ignored, *data.filled, *map(fieldpath.spell, record.placeholders)]
    return additions.spelled(additions.find(live, manager, {}, left_to_others))


def cannot_remove(added: Iterable[Leaf], refusal: ApiError) -> KubewrightError:
    return KubewrightError(
        f"--strict cannot remove {first_few(additions.spelled(added))}: {refusal.message}",
        remedy="Declare the field that must stay, or put it in `ignore_changes`.",
    )


def _was_edited(live: Manifest) -> bool:
    return any(map(additions.is_by_hand, managers.entries(live)))


def _declared(resource: Resource) -> Manifest:
    """All that the program mentions, also the placeholders that are never sent."""
    body = normalize.with_empty_texts(resource.key, resource.body)
    declared: Manifest = normalize.merged(body, normalize.for_apply(resource.key, body))
    return declared
