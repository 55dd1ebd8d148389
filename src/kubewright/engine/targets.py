"""What `--target` selects: a node with all below it, or an object, by its name in the program or the cluster."""

from collections.abc import Iterable

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.identity import Key
from kubewright.state.document import Origin, Record


def _names(origin: Origin, key: Key | None) -> set[str]:
    steps = [step.partition(":") for step in origin]
    pairs = [(kind, name) for kind, _, name in steps]
    if key:
        pairs += [(key.kind, key.name), (key.kind, f"{key.namespace}/{key.name}")]
    return {text for kind, name in pairs for text in (name, f"{kind}/{name}", f"{kind.lower()}/{name}")}


def selects(targets: tuple[str, ...] | None, origin: Origin, key: Key | None = None) -> bool:
    return targets is None or not _names(origin, key).isdisjoint(targets)


def select(targets: tuple[str, ...] | None, records: Iterable[Record]) -> list[Record]:
    return [record for record in records if selects(targets, record.target_steps, record.key)]


def require_matches(
    targets: tuple[str, ...] | None, records: Iterable[Record], origins: Iterable[Origin] = (), called: str = "--target"
) -> None:
    if targets:
        known = {name for record in records for name in _names(record.target_steps, record.key)}
        known |= {name for origin in origins for name in _names(origin, None)}
        for target in targets:
            if target not in known:
                remedy = (
                    did_you_mean(target, known)
                    or "Give a name in the program, or NAME, KIND/NAME or KIND/NAMESPACE/NAME."
                )
                raise KubewrightError(f"{called} {target} matches nothing in the stack", remedy=remedy)
