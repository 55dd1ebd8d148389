"""A Chart in a revision: its markers, and the vault's memory of the render that its objects came from."""

from msgspec.structs import replace

from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SECRET
from kubewright.graph.values import Manifest
from kubewright.helm.generated.functions import DRAWN
from kubewright.helm.generated.rotation import with_live_values
from kubewright.helm.generated.values import Generated
from kubewright.helm.memory import Memory, decode_memory
from kubewright.providers.helm.chart.markers import memory_entry, read_memory, release_and_time
from kubewright.providers.helm.templates import template_view
from kubewright.tools.tasks import gather_all

_OF_A_ROLLBACK: Manifest = {"is_rollback": True, "adoption": None, "inherited": None, "news": []}


def keep(marker: Resource, view: PlanView) -> Kept:
    release, time = release_and_time(marker.key)
    memory = view.cluster(marker.key).vault.get(memory_entry(release, marker.key.namespace)) if time == "pre" else None
    return replace(Kept.of(marker), memento=memory)


async def revive(markers: list[Kept], view: PlanView) -> Revived:
    found = await gather_all(_restore_memory(marker, view) for marker in markers if marker.memento)
    return Revived(
        [replace(marker, body=marker.body | _OF_A_ROLLBACK) for marker in markers],
        losses={key: lost for losses in found for key, lost in losses.items()},
    )


async def _restore_memory(marker: Kept, view: PlanView) -> dict[Key, tuple[str, ...]]:
    """So that the program of that time plans no change afterwards. Returns the passwords that would be overwritten."""
    cluster, release, namespace = view.cluster(marker.key), release_and_time(marker.key)[0], marker.key.namespace
    earlier, current = decode_memory(marker.memento), read_memory(cluster, release, namespace)
    for memory in filter(None, (earlier, current)):
        view.secrets.add(memory.secret_texts())
    cluster.vault.put(memory_entry(release, namespace), _with_later_values(earlier, current).encode())

    in_use = [value for value in earlier.values if not value.retired]
    live = await with_live_values(in_use, earlier.objects, template_view(view, cluster), namespace)
    losses: dict[Key, tuple[str, ...]] = {}
    for then, now in zip(in_use, live, strict=True):
        if then.value != now.value and then.function in DRAWN:
            for field in sorted((field for field in then.fields if field.kind == "Secret"), key=str):
                its_namespace, _, name = field.object.partition("/")
                key = Key(*SECRET, its_namespace, name, cluster.name)
                loss = f"the value in {'.'.join(field.shape)} of Secret {name}, which was changed after that revision"
                losses[key] = (*losses.get(key, ()), loss)
    return losses


def _with_later_values(earlier: Memory, current: Memory | None) -> Memory:
    """A value that a later revision generated stays in the vault, since a volume may outlive the objects."""

    def is_later(value: Generated) -> bool:
        return not any(value.value == kept.value for kept in earlier.values)

    later = filter(is_later, current.only_values().values) if current else ()
    return replace(earlier, values=[*earlier.values, *later], news=[])
