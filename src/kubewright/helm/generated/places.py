"""Where generated values stand in a render, and what stands there in the cluster. No I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from math import log2
from typing import NamedTuple

from kubewright.graph.identity import key_of
from kubewright.graph.kinds import POD_TEMPLATES
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest
from kubewright.helm.generated.functions import ALPHABETS
from kubewright.helm.generated.texts import Layout, Span, texts_of, unfold
from kubewright.helm.generated.values import NAME, Field, Generated, Place, name_of
from kubewright.helm.objects import Rendered

_DISTINCTIVE_BITS = 40

Position = tuple[int, Shape]
"""A field, by the index of its object in one render."""


class Spot(NamedTuple):
    """One occurrence of a value."""

    position: Position
    part: str
    layout: Layout
    gap: int


def is_distinctive(value: Generated) -> bool:
    """Whether a text that equals the value must be the value, and cannot be so by chance."""
    if value.edited or value.function in ("now", "randInt"):
        return False
    if value.function in (*ALPHABETS, "randBytes", "shuffle"):
        letters = len(set(ALPHABETS.get(value.function, ALPHABETS["randAlpha"]).lower()))
        return len(value.value) * log2(letters) >= _DISTINCTIVE_BITS
    return True


def is_pod_marker(manifest: Manifest, shape: Shape) -> bool:
    """Whether the field is an annotation or label of a Pod template, which a chart changes to restart the Pods."""
    template = POD_TEMPLATES.get(key_of(manifest).group_kind)
    return bool(template) and shape[:-1] in [
        (*(template or ()), "metadata", part) for part in ("annotations", "labels")
    ]


class Survey:
    """The texts of one render, and the fields that each value reaches."""

    def __init__(self, objects: list[Rendered], namespace: str) -> None:
        self.objects, self._namespace = objects, namespace
        self.reached: dict[str, set[Position]] = defaultdict(set)
        """By call."""
        self.spots: dict[str, list[Spot]] = defaultdict(list)

    @cached_property
    def texts(self) -> dict[Position, str]:
        return {
            (index, shape): text
            for index, rendered in enumerate(self.objects)
            if rendered.role != "crd"
            for shape, text in texts_of(rendered.manifest).items()
        }

    def search(self, value: Generated) -> set[Position]:
        """The fields that hold the value's text."""
        spellings = [spelling for text in value.parts.values() for spelling in _spellings(text)]
        return {position for position, text in self.texts.items() if any(word in text for word in spellings)}

    def positions_of(self, fields: Collection[Field]) -> set[Position]:
        """Find fields that were named in another render."""
        return {
            (index, field.shape)
            for field in fields
            for index, rendered in enumerate(self.objects)
            if (index, field.shape) in self.texts and field.is_of(rendered, self._namespace)
        }

    def find_spots(self, values: Iterable[Generated]) -> None:
        """Find each value's text within the fields that it reaches."""
        spans: dict[Position, list[tuple[str, str, Span]]] = defaultdict(list)
        for value in values:
            for position in self.reached[value.call]:
                for part, text in value.parts.items():
                    found = _occurrences(text, self.texts.get(position, ""))
                    if len(found) == 1 or value.edited or is_distinctive(value):
                        spans[position] += [(value.call, part, span) for span in found]
        for position, found_here in sorted(spans.items()):
            layout = Layout(self.texts.get(position, ""), {span for _, _, span in found_here})
            for call, part, span in found_here:
                if span in layout.gaps:
                    self.spots[call].append(Spot(position, part, layout, layout.gaps[span]))

    def has_generated_name(self, index: int) -> bool:
        return any((index, NAME) in positions for positions in self.reached.values())

    def field(self, position: Position) -> Field:
        index, shape = position
        rendered = self.objects[index]
        name = rendered.source if self.has_generated_name(index) else name_of(rendered, self._namespace)
        return Field(rendered.manifest["kind"], name, shape)

    def places(self, call: str) -> list[Place]:
        spots = self.spots[call]
        held = [
            Place(self.field(at), layout.line(gap), layout.digest(gap), layout.is_one_gap)
            for at, _, layout, gap in spots
        ]
        computed = self.reached[call] - {spot.position for spot in spots}
        return held + [Place(self.field(position)) for position in sorted(computed)]

    def is_secret_data(self, position: Position) -> bool:
        index, shape = position
        return self.objects[index].manifest["kind"] == "Secret" and shape[:1] == ("data",)

    def is_transient(self, value: Generated) -> bool:
        """Whether the value is there to make each upgrade run a Job or restart Pods, or is just the time of day."""
        positions = self.reached[value.call]
        if not positions or any(map(self.is_secret_data, positions)):
            return False
        manifests = [(self.objects[index].manifest, shape) for index, shape in positions]
        names_job = any(manifest["kind"] in ("Job", "Pod") and shape == NAME for manifest, shape in manifests)
        return value.function == "now" or names_job or all(is_pod_marker(*field) for field in manifests)

    def readings(
        self, value: Generated, live: Mapping[int, Mapping[Shape, str]], *, same_render: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield each part of the value as the live objects have it. If a Secret has a copy, only Secrets count.

        Without `same_render`, the live objects came from other inputs, and a similar line may be another owner's.
        """
        spots = [spot for spot in self.spots[value.call] if spot.position[1] in live.get(spot.position[0], ())]
        in_secrets = {spot.part for spot in spots if self.is_secret_data(spot.position)}
        for position, part, layout, gap in spots:
            if part in in_secrets and not self.is_secret_data(position):
                continue
            text = live[position[0]][position[1]]
            line_names_owner = any(item in layout.line(gap) for item in value.items)
            reading = layout.read_whole(gap, text)
            if reading is None and (same_render or not value.is_in_loop or line_names_owner):
                reading = layout.read_line(gap, text)
            if reading is None and not same_render and not value.is_in_loop:
                reading = layout.read_after_prefix(gap, text)
            if reading is not None:
                yield part, reading


def value_from(value: Generated, parts: Mapping[str, str]) -> Json:
    """Put what was read into the form that the value's function returns. None if it has no such form."""
    if value.is_certificate:
        return {"Cert": parts["Cert"], "Key": parts.get("Key", "")} if "Cert" in parts else None
    text = parts.get("")
    if value.function == "randInt":
        return int(text) if text and re.fullmatch(r"-?[0-9]{1,18}", text) else None
    return None if value.function == "now" else text


def _spellings(text: str) -> list[str]:
    """Charts often change the case of a random word, as names must be in lower case."""
    return list(dict.fromkeys([unfold(text), text, text.lower(), text.upper()]))


def _occurrences(value: str, text: str) -> list[Span]:
    spelling = next((spelling for spelling in _spellings(value) if spelling in text), "")
    spans, end = [], 0
    while spelling and (start := text.find(spelling, end)) >= 0:
        end = start + len(spelling)
        spans.append((start, end))
    return spans
