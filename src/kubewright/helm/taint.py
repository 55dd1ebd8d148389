"""Taint by experiment: what differs between a render and the same render with decoys for its secrets is secret."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import structs

from kubewright.graph.plan import HIDDEN
from kubewright.graph.secrets import Shape, shape_step, strings_in
from kubewright.graph.values import Json, Manifest
from kubewright.helm.decoys import decoy_for
from kubewright.helm.objects import Rendered

_IDENTITY: set[Shape] = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


def pair(objects: list[Rendered], others: list[Rendered]) -> list[Manifest | None]:
    """Find each object in another render: by its name or, as that may be generated, by its turn in its template."""

    def origin(rendered: Rendered) -> tuple[str, str, str]:
        return rendered.role, rendered.source, rendered.manifest["kind"]

    def label(side: list[Rendered], other_side: list[Rendered]) -> Iterator[object]:
        shared = {(origin(rendered), rendered.key("")) for rendered in other_side}
        turns: Counter[object] = Counter()
        for rendered in side:
            identity = origin(rendered), rendered.key("")
            group = identity if identity in shared else origin(rendered)
            turns[group] += 1
            yield group, turns[group]

    found = dict(zip(label(others, objects), others, strict=True))
    return [found[name].manifest if name in found else None for name in label(objects, others)]


def differing_shapes(ours: Json, theirs: Json, shape: Shape = ()) -> Iterator[Shape]:
    """Where keys or item names differ, their parent is reported, so that no shape holds a secret."""
    if ours == theirs:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for name, item in ours.items():
            yield from differing_shapes(item, theirs[name], (*shape, name))
    elif isinstance(ours, list) and isinstance(theirs, list) and _steps(ours) == _steps(theirs):
        for item, other in zip(ours, theirs, strict=True):
            yield from differing_shapes(item, other, (*shape, shape_step(item)))
    else:
        yield shape


def _steps(items: list[Json]) -> list[str]:
    return [shape_step(item) for item in items]


def tainted(objects: list[Rendered], with_decoys: list[Rendered]) -> list[Rendered]:
    """Give each object its secret shapes. One that the render with decoys lacks is secret in all but its identity."""
    result = []
    for rendered, twin in zip(objects, pair(objects, with_decoys), strict=True):
        shapes = set(differing_shapes(rendered.manifest, twin)) if rendered.role != "crd" else set()
        for whole in ((), ("metadata",)):
            if whole in shapes:
                shapes.remove(whole)
                shapes |= {(*whole, name) for name in (rendered.manifest["metadata"] if whole else rendered.manifest)}
        result.append(structs.replace(rendered, secret=sorted(shapes - _IDENTITY)))
    return result


def secret_field_values(objects: list[Rendered]) -> list[str]:
    """The texts of the secret fields, which the server may quote in an error. A Secret's are known by its kind."""
    others = (rendered for rendered in objects if rendered.secret and rendered.manifest["kind"] != "Secret")
    return [text for rendered in others for shape, text in strings_in(rendered.manifest) if shape in rendered.secret]


def with_decoys(rendered: Rendered) -> Rendered:
    """The object with a decoy in each secret field, to find where a post-renderer puts those."""

    def replaced(value: Json, shape: Shape) -> Json:
        if shape in rendered.secret:
            return decoy_for(value)
        if not any(secret[: len(shape)] == shape for secret in rendered.secret):
            return value
        if isinstance(value, dict):
            return {name: replaced(item, (*shape, name)) for name, item in value.items()}
        return [replaced(item, (*shape, shape_step(item))) for item in value] if isinstance(value, list) else value

    return structs.replace(rendered, manifest=replaced(rendered.manifest, ()), text_digest="")


def masked_text(text: str, with_decoys: str) -> str:
    """Hide each word of a text that is not in its place in the same text with decoys."""
    words, others = re.split(r"(\s+)", text), re.split(r"(\s+)", with_decoys)
    if len(words) == len(others):
        return "".join(word if word == other else HIDDEN for word, other in zip(words, others, strict=True))
    changes = SequenceMatcher(None, words, others).get_opcodes()
    return "".join("".join(words[start:end]) if tag == "equal" else HIDDEN for tag, start, end, _, _ in changes)
