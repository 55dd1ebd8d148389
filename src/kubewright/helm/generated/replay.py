"""Render a chart so that each owner has the value that it had before.

A draft shows where each value stands, and so whose it is. If any call in it got a value other than its owner's, a
second render gives the right one. Helm computes all else, and no rendered text is edited.
"""

import asyncio
from collections.abc import Iterable

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json
from kubewright.helm.generated.functions import ALPHABETS, DRAWN, HASHES
from kubewright.helm.generated.owners import match, may_be_same_owner
from kubewright.helm.generated.placement import place
from kubewright.helm.generated.places import Position, Survey, value_from
from kubewright.helm.generated.recorder import Offers
from kubewright.helm.generated.texts import texts_of
from kubewright.helm.generated.values import Generated, NewValue, Novelty
from kubewright.helm.objects import Rendered
from kubewright.helm.renderer import Render, Renderer
from kubewright.helm.taint import pair
from kubewright.tools.tasks import ended_on_exit

_MOST_DRAFTS = 4


class Replay(Struct):
    render: Render
    """With secret shapes and masked notes."""
    values: list[Generated]
    """All that is to be kept, the retired ones too."""
    news: list[NewValue]
    unread: set[str]
    """The calls whose value in the cluster could not be read."""
    shown: set[str]
    """The calls whose value reaches an object."""
    on_upgrade: dict[int, Rendered | None] = {}


class Replayer:
    def __init__(
        self, renderer: Renderer, kept: list[Generated], *, new_revision: bool, complete: bool, seed: str
    ) -> None:
        """Without `complete`, the cluster holds values that are not among `kept`, as after Helm deployed it.

        `seed` decides the transient values, so that a saved plan and the run that follows it name a Job alike.
        """
        self._seed = seed
        self._renderer, self._new_revision, self._complete = renderer, new_revision, complete
        self._known = kept
        self._kept = [value for value in kept if not (value.transient and new_revision)]
        self._live: dict[int, dict[Shape, str]] = {}

    async def run(self) -> Replay:
        # Most calls are for the same owner as last time, and then the draft is the result.
        in_order = sorted(self._kept, key=lambda value: not value.retired)
        offers = self._offers((value for value in in_order if not value.edited and not value.is_due), set())
        async with self._renderer.decoys_in_background(offers) as started:
            decoys: asyncio.Task[Render] | None = started
            draft = await self._renderer.render(offers)
            for _ in range(_MOST_DRAFTS):
                survey = await place(self._renderer, draft, self._known)
                matches = match(list(draft.values.values()), self._kept)
                await self._read_live(draft, survey, matches)
                read = self._read_values(draft, survey, matches)
                wanted = self._choose(draft, survey, matches | read)
                if all(_value(wanted, call) == value.value for call, value in draft.values.items()):
                    final = draft
                    break
                offers, decoys = wanted, None
                final = await self._renderer.render(offers)
                if final.values.keys() == draft.values.keys():
                    break
                draft = final  # The values changed which calls are made.
            else:
                raise KubewrightError(
                    "which random functions the chart calls depends on chance, so its values cannot be kept",
                    remedy="Give the generated values in `values`.",
                )
            for call, value in final.values.items():
                value.places, value.transient = draft.values[call].places, draft.values[call].transient
            public = {call for call, value in final.values.items() if value.is_public}
            if public != offers.public & final.values.keys():
                offers.public, decoys = public, None
            async with ended_on_exit(self._renderer.differences_on_upgrade(final, offers)) as differences:
                final = await self._renderer.find_secrets(final, offers, decoys)
                on_upgrade = await differences
        return structs.replace(self._result(final, survey, matches, read), on_upgrade=on_upgrade)

    def _offers(self, values: Iterable[Generated], unseen_authorities: set[str]) -> Offers:
        hashes = [value for value in self._kept if value.function in HASHES]
        public = {value.call for value in self._known if value.is_public and not value.retired}
        seeds = {value.call: self._seed + value.call for value in self._known if value.transient}
        return Offers({value.call: value for value in values}, hashes, unseen_authorities, public, seeds)

    async def _read_live(self, draft: Render, survey: Survey, matches: dict[str, Generated]) -> None:
        """Read the objects that hold a value which is not kept. Where one is gone, its last render stands in."""
        renderer = self._renderer
        calls = (call for call in draft.values if _may_be_live(matches.get(call)))
        indexes = {index for call in calls for index, _ in survey.reached[call]}
        earlier = pair(draft.objects, renderer.earlier)

        async def read(index: int) -> tuple[int, dict[Shape, str]]:
            manifest, last = draft.objects[index].manifest, earlier[index]
            if last and survey.has_generated_name(index):
                manifest = last
            elif last and last["metadata"]["name"] != manifest["metadata"]["name"]:
                last = None
            found = await renderer.view.live(manifest, renderer.job.namespace) or last
            return index, texts_of(found) if found else {}

        self._live = dict(await asyncio.gather(*map(read, indexes)))

    def _read_values(self, draft: Render, survey: Survey, matches: dict[str, Generated]) -> dict[str, Generated]:
        """The live value wins for a call that has no kept one, unless it is another owner's."""
        read = {}
        for call, value in draft.values.items():
            if not _may_be_live(matches.get(call)) or (value.transient and self._new_revision):
                continue
            readings = list(survey.readings(value, self._live, same_render=False))
            parts = {
                part: text for part, text in reversed(readings) if not any(kept.is_in(text) for kept in self._known)
            }
            if (found := value_from(value, parts)) is not None:
                read[call] = structs.replace(value, value=found, arguments=None, edited=not _looks_drawn(found, value))
        return read

    def _choose(self, draft: Render, survey: Survey, owned: dict[str, Generated]) -> Offers:
        chosen, unseen_authorities = [], set()
        for call, value in draft.values.items():
            shown_parts = {spot.part for spot in survey.spots[call]}
            own = owned.get(call)
            if own and not own.is_due and shown_parts <= own.parts.keys():
                chosen.append(structs.replace(own, call=call))
            elif value.function in HASHES or not any(value.value == kept.value for kept in self._kept):
                chosen.append(value)
                if value.is_certificate and not value.places and not self._complete:
                    unseen_authorities.add(value.value["Cert"])
        return self._offers(chosen, unseen_authorities)

    def _result(
        self, final: Render, survey: Survey, matches: dict[str, Generated], read: dict[str, Generated]
    ) -> Replay:
        matched = {id(value) for value in matches.values()}
        unmatched = [value for value in self._kept if id(value) not in matched and not value.transient]
        values, news, unread = [], [], set()
        for call, value in final.values.items():
            before = read.get(call) or matches.get(call)
            if before and call not in read:
                value.retired = bool(before.places and not value.places)
                value.places = value.places or before.places
                value.previous = before.previous if before.value == value.value else before.value
            if value.places or value.function not in DRAWN:
                values.append(value)
            if before and before.value == value.value:
                continue
            positions = sorted(survey.reached[call])
            was_there = any(shape in self._live.get(index, ()) for index, shape in positions)
            if not before and was_there and not self._complete:
                unread.add(call)
            lost = was_there and any(may_be_same_owner(value, other) for other in unmatched if not other.retired)
            if before or (value.function in HASHES and was_there):
                novelty = Novelty.RENEWED
            else:
                novelty = Novelty.REGENERATED if call in unread or lost else Novelty.NEW
            if not value.transient:
                news += [(position, novelty) for position in positions]
        retired = [structs.replace(value, retired=True) for value in unmatched if value.function not in HASHES]
        shown = {call for call, positions in survey.reached.items() if positions}
        return Replay(final, values + retired, self._in_effect(final, news), unread, shown)

    def _in_effect(self, final: Render, news: list[tuple[Position, Novelty]]) -> list[NewValue]:
        """A new value may have no effect, as when the result of a later step was read from the cluster."""
        indexes = {index for (index, _), _ in news}
        manifests = {index: found.manifest for index, found in enumerate(final.objects) if index in indexes}
        texts = {index: texts_of(manifest) for index, manifest in manifests.items()}
        return [
            NewValue(manifests[index]["kind"], manifests[index]["metadata"]["name"], shape, novelty)
            for (index, shape), novelty in dict.fromkeys(news)
            if index in texts and texts[index].get(shape) != self._live.get(index, {}).get(shape)
        ]


def _may_be_live(kept: Generated | None) -> bool:
    """Whether the cluster may know better. While a password was retired, the user may have given another."""
    return kept is None or (kept.retired and kept.function in DRAWN)


def _value(offers: Offers, call: str) -> object:
    """What the call is sure to get. A value that is not yet checked against its arguments may be refused."""
    offer = offers.by_call.get(call)
    return offer.value if offer and offer.arguments else None


def _looks_drawn(found: Json, drawn: Generated) -> bool:
    """Whether a value from the cluster is as easy to recognise as one that its call draws."""
    if drawn.function not in DRAWN:
        return True
    alphabet = ALPHABETS.get(drawn.function)
    return alphabet is not None and len(found) == len(drawn.value) and set(found) <= set(alphabet)
