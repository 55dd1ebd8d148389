"""The places in a chart's objects that hold generated values. A Secret's data counts as the text that it encodes."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise

from msgspec import Struct

from kubewright.graph.diff import keyed
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.helm.generated.texts import Span, earlier_values, generated_spans


class Spot(Struct, array_like=True):
    """One field."""

    index: int
    """Of its object."""
    path: Path
    spans: list[Span]
    """The generated parts of its text. A number has one, which is empty."""

    def values(self, objects: list[Manifest]) -> list[Json]:
        value = read(objects[self.index], self.path)
        return [value[start:end] if isinstance(value, str) else value for start, end in self.spans]

    def fill(self, objects: list[Manifest], values: list[Json]) -> "Spot":
        """Put these in place of its values, and return where they then stand."""
        manifest, spans = objects[self.index], self.spans
        if isinstance(value := read(manifest, self.path), str):
            bounds = [0, *(bound for span in spans for bound in span), len(value)]
            parts = [value[start:end] for start, end in pairwise(bounds)]
            parts[1::2] = values
            ends = list(accumulate(map(len, parts)))
            value, spans = "".join(parts), list(zip(ends[::2], ends[1::2], strict=False))
        else:
            value = values[0]
        dig(manifest, *self.path[:-1])[self.path[-1]] = encoded(value) if _is_encoded(manifest, self.path) else value
        return Spot(self.index, self.path, spans)

    def earlier_values(self, objects: list[Manifest], earlier: Manifest | None) -> list[Json]:
        """None for each that `earlier` has nothing for."""
        manifest, spans = objects[self.index], self.spans
        value, items = read(manifest, self.path), dig(manifest, *self.path[:-1])
        if isinstance(self.path[-1], int) and all(isinstance(item, str) for item in items):
            # Arguments shift, so a list of them is searched as one text.
            theirs = _counterpart(manifest, self.path[:-1], earlier)
            offset = sum(len(item) + 1 for item in items[: self.path[-1]])
            value, spans = "\n".join(items), [(start + offset, end + offset) for start, end in spans]
            theirs = "\n".join(map(str, theirs)) if isinstance(theirs, list) else None
        elif manifest["kind"] == "Secret" and self.path[0] in ("data", "stringData"):
            theirs = contents(earlier or {}).get(str(self.path[-1]))
        else:
            theirs = _counterpart(manifest, self.path, earlier)
        if type(theirs) is not type(value):
            return [None] * len(spans)
        return earlier_values(value, spans, theirs) if isinstance(value, str) else [theirs]


def encoded(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


def decoded(text: Json) -> Json:
    with suppress(ValueError, TypeError):
        return b64decode(text).decode(errors="surrogateescape")
    return text


def _is_encoded(manifest: Manifest, path: Path) -> bool:
    return manifest["kind"] == "Secret" and path[0] == "data"


def read(manifest: Manifest, path: Path) -> Json:
    value = dig(manifest, *path)
    return decoded(value) if _is_encoded(manifest, path) else value


def contents(manifest: Manifest) -> dict[str, Json]:
    """What a Secret or ConfigMap holds; nothing for any other kind."""
    if manifest.get("kind") not in ("Secret", "ConfigMap"):
        return {}
    fields = (field for field in ("data", "binaryData", "stringData") if isinstance(manifest.get(field), dict))
    return {name: read(manifest, (field, name)) or "" for field in fields for name in manifest[field]}


def _counterpart(value: Json, path: Path, other: Json) -> Json:
    for step in path:
        if isinstance(step, int) and isinstance(other, list) and (by_key := keyed(value, other)):
            other = by_key[1].get(list(by_key[0])[step])
        else:
            other = dig(other, step)
        value = value[step]
    return other


def find_spots(objects: list[Manifest], twins: list[Manifest | None]) -> list[Spot]:
    """From two renders of the same inputs."""
    spots = []
    for index, (manifest, twin) in enumerate(zip(objects, twins, strict=True)):
        for path, theirs in _differing(manifest, twin, ()):
            ours, theirs = read(manifest, path), decoded(theirs) if _is_encoded(manifest, path) else theirs
            if spans := generated_spans(ours, theirs) if isinstance(ours, str) else [(0, 0)]:
                spots.append(Spot(index, path, spans))
    return spots


def _differing(ours: Json, theirs: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    if ours == theirs or type(ours) is not type(theirs):
        return
    if isinstance(ours, dict):
        for name, item in ours.items():
            yield from _differing(item, theirs.get(name), (*path, name))
    elif not isinstance(ours, list):
        yield path, theirs
    elif not all(item in theirs for item in ours):  # Else only the order differs, as that of a map's keys may.
        by_key = keyed(ours, theirs)
        twins = [by_key[1][key] for key in by_key[0]] if by_key and by_key[0].keys() == by_key[1].keys() else theirs
        for index, (item, twin) in enumerate(zip(ours, twins, strict=False)):
            yield from _differing(item, twin, (*path, index))
