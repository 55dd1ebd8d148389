"""Find the fields that each value of a render reaches: by its text where that is possible, and else by experiment."""

import asyncio
from datetime import datetime, timedelta
from random import SystemRandom

from msgspec import structs

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.helm.decoys import decoy_for
from kubewright.helm.generated.functions import DRAWN
from kubewright.helm.generated.places import Position, Survey, is_distinctive
from kubewright.helm.generated.recorder import Offers
from kubewright.helm.generated.texts import texts_of
from kubewright.helm.generated.values import Generated
from kubewright.helm.renderer import Render, Renderer
from kubewright.helm.taint import pair

_TIME_SHIFT = timedelta(days=400, hours=1, minutes=1, seconds=1, microseconds=1)
"""Changes a time in whatever format it is printed."""
_PROBES_AT_ONCE = 4


async def place(renderer: Renderer, draft: Render, kept: list[Generated]) -> Survey:
    """Set `places` and `transient` on the draft's values."""
    survey = Survey(draft.objects, renderer.job.namespace)
    values = list(draft.values.values())
    remembered = {value.call: value for value in sorted(kept, key=lambda value: not value.retired)}
    unplaced = []
    for value in values:
        earlier = None if value.positional else remembered.get(value.call)
        if is_distinctive(value):
            survey.reached[value.call] = survey.search(value)
            if earlier and any(place.line is not None for place in earlier.places):
                continue  # If it is not found now, the chart no longer uses it, as with a `default` beside a `lookup`.
        if earlier and not survey.reached[value.call]:
            survey.reached[value.call] = survey.positions_of(earlier.fields)
        if not survey.reached[value.call] and value.function in DRAWN:
            unplaced.append(value)
    if unplaced:
        survey.reached |= await _Probe(renderer, draft, survey).reach_of(unplaced)
    survey.find_spots(values)
    for value in values:
        value.places, value.transient = survey.places(value.call), survey.is_transient(value)
    return survey


class _Probe:
    def __init__(self, renderer: Renderer, draft: Render, survey: Survey) -> None:
        self._renderer, self._draft, self._survey = renderer, draft, survey
        self._limit = asyncio.Semaphore(_PROBES_AT_ONCE)

    async def reach_of(self, values: list[Generated]) -> dict[str, set[Position]]:
        """Change all of them at once. Most often nothing differs; otherwise go on with each half."""
        changed = await self._changed_by(values)
        if len(values) == 1 or changed == set():
            return {value.call: changed or set() for value in values}
        middle = len(values) // 2
        first, second = await asyncio.gather(self.reach_of(values[:middle]), self.reach_of(values[middle:]))
        return first | second

    async def _changed_by(self, values: list[Generated]) -> set[Position] | None:
        """None if the chart fails with other values."""
        others = {value.call: structs.replace(value, value=_other(value)) for value in values}
        try:
            async with self._limit:
                probe = await self._renderer.experiment(Offers(self._draft.values | others))
        except KubewrightError:
            return None
        objects = self._draft.objects
        differing = {
            index: texts_of(twin) if twin else {}
            for index, twin in enumerate(pair(objects, probe.objects))
            if twin != objects[index].manifest
        }
        return {
            (index, shape)
            for (index, shape), text in self._survey.texts.items()
            if index in differing and differing[index].get(shape) != text
        }


def _other(value: Generated) -> Json:
    match value.function:
        case "now":
            return (datetime.fromisoformat(value.value) + _TIME_SHIFT).isoformat()
        case "randInt":
            return value.value - 1 if value.value > 0 else value.value + 1
        case "shuffle":
            return "".join(SystemRandom().sample(value.value, len(value.value)))
    return decoy_for(value.value)
