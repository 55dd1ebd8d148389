"""Notice the generated values that someone has changed in the cluster. The live value wins."""

import asyncio
from collections import defaultdict

from msgspec import structs

from kubewright.helm.generated.functions import DRAWN, HASHES
from kubewright.helm.generated.places import Survey, value_from
from kubewright.helm.generated.texts import texts_of
from kubewright.helm.generated.values import Generated
from kubewright.helm.objects import Rendered
from kubewright.helm.view import View


async def with_live_values(
    kept: list[Generated], objects: list[Rendered], view: View, namespace: str
) -> list[Generated]:
    """Return the kept values, each as the cluster has it now. `objects` are those of the last render."""
    # A retired value may have the same call as one in use, so each gets a name of its own here.
    numbered = [structs.replace(value, call=str(number)) for number, value in enumerate(kept)]
    lasting = [value for value in numbered if not value.transient]
    fields = {field for value in lasting for field in value.fields}
    holders = [rendered for rendered in objects if any(field.is_of(rendered, namespace) for field in fields)]
    survey = Survey(holders, namespace)
    for value in lasting:
        survey.reached[value.call] = survey.positions_of(value.fields)
    survey.find_spots(lasting)
    found = await asyncio.gather(*(view.live(rendered.manifest, namespace) for rendered in holders))
    live = {index: texts_of(manifest) for index, manifest in enumerate(found) if manifest}

    result = []
    for value, alias in zip(kept, numbered, strict=True):
        readings: dict[str, list[str]] = defaultdict(list)
        for part, text in survey.readings(alias, live, same_render=True):
            readings[part].append(text)
        edits = {part: edit for part, texts in readings.items() if (edit := _edit_among(texts, part, value, kept))}
        result.append(_edited(value, edits) if edits else value)
    return result


def _edit_among(readings: list[str], part: str, value: Generated, kept: list[Generated]) -> str | None:
    """An interrupted run may have left an older value, or another owner's, in a value's place. Neither is an edit."""
    current = value.parts[part]
    changed = [text for text in readings if text not in (current, current.lower(), current.upper())]
    previous = structs.replace(value, value=value.previous).parts.get(part) if value.previous else None
    may_be_left_over = value.function not in DRAWN or len(changed) < len(readings)
    for text in changed:
        is_anothers = any(other is not value and other.is_in(text) and not other.edited for other in kept)
        if not is_anothers and not (text == previous and may_be_left_over):
            return text
    return None


def _edited(value: Generated, edits: dict[str, str]) -> Generated:
    new = value_from(value, value.parts | edits)
    if new is None:
        return value
    if value.is_certificate and "Key" not in edits:
        from kubewright.helm.generated.certificates import belong_together

        if value.function.startswith("genCA") and not belong_together(new["Cert"], new["Key"]):
            new["Key"] = ""
    # A hash must still be of the password that the chart gives, so it is checked again.
    arguments = None if value.function in HASHES else value.arguments
    return structs.replace(value, value=new, arguments=arguments, edited=True, previous=value.value)
