"""Images that change: of containers, in custom resources, and where a container is told of one to start."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from kubewright.engine.plan.highlights.transition import Transition, containers, mapping, mappings, scalar, scalars
from kubewright.graph.identity import Key
from kubewright.graph.kinds import is_built_in, pod_template
from kubewright.graph.plan import Highlight
from kubewright.graph.values import Json, Manifest

Image: TypeAlias = tuple[Json, ...]
"""The pieces of a reference, any of which may be concealed."""
PlacedImages: TypeAlias = Iterator[tuple[str, Image]]
"""Each image with the place where it stands."""

_REFERENCE = re.compile(
    r"(?P<repository>[a-z0-9][a-z0-9._-]*(?::\d+(?=/))?(?:/[a-z0-9][a-z0-9._-]*)*)"
    r"(?P<version>(?::\w[\w.-]*)?(?:@sha\d+:[0-9a-f]+)?)"
)
_IMAGE_FIELD = re.compile(r"image|imageName|.+Image")
_FREE_FORM = {"metadata", "labels", "annotations", "matchLabels", "nodeSelector", "selector"}
"""Their keys are the user's, so `image` means nothing there."""
_PIECES = (("registry", "", "/"), ("repository", "", ""), ("name", "", ""), ("tag", ":", ""), ("digest", "@", ""))


def highlights(transition: Transition) -> Iterator[Highlight]:
    before, after = (_by_place(_images(transition.key, side)) for side in (transition.before, transition.after))
    for place in before | after:
        if before.get(place) != after.get(place):
            yield Highlight("image", place, before=_text(before.get(place)), after=_text(after.get(place)))


def _by_place(found: PlacedImages) -> dict[str, Image]:
    """A place may repeat, as a flag does."""
    images: dict[str, Image] = {}
    seen: Counter[str] = Counter()
    for place, image in found:
        seen[place] += 1
        images[place if seen[place] == 1 else f"{place} ({seen[place]})"] = image
    return images


def _text(image: Image | None) -> str | None:
    return "".join(map(str, image)) if image else None


def _images(key: Key, manifest: Manifest) -> PlacedImages:
    if not is_built_in(key.group):
        yield from _in_custom_resource(manifest.get("spec"), "spec")
    elif template := pod_template(key, manifest):
        spec = mapping(template, "spec")
        for container in containers(spec):
            place = f"container {container.get('name')}"
            if image := scalar(container, "image"):
                yield place, (image,)
            yield from _in_settings(container, place)
        for volume in mappings(spec, "volumes"):
            if image := scalar(volume, "image", "reference"):
                yield f"volume {volume.get('name')}", (image,)


def _in_custom_resource(value: Json, place: str) -> PlacedImages:
    if isinstance(value, list):
        for index, item in enumerate(value):
            name = scalar(item, "name")
            yield from _in_custom_resource(item, f"{place}[name={name}]" if name else f"{place}[{index}]")
    elif isinstance(value, dict):
        yield from _in_settings(value, place)
        for name, item in value.items():
            if _IMAGE_FIELD.fullmatch(name) and (image := _as_image(item)):
                yield f"{place}.{name}", image
            elif name not in _FREE_FORM:
                yield from _in_custom_resource(item, f"{place}.{name}")


def _as_image(value: Json) -> Image:
    """A field holds a whole reference, or a mapping of its pieces."""
    if isinstance(value, dict):
        given = ((prefix, scalar(value, name), suffix) for name, prefix, suffix in _PIECES)
        return tuple(text for piece in given if piece[1] for text in piece)
    return () if not value or isinstance(value, list | bool) else (value,)


def _in_settings(container: Manifest, place: str) -> PlacedImages:
    """An operator is told in its arguments or variables which images to start."""
    words = [word for field in ("command", "args") for word in scalars(container, field)]
    for index, word in enumerate(words):
        if isinstance(word, str):
            flag, _, value = word.rpartition("=")
            earlier = str(words[index - 1]) if index else ""
            flag = flag or (earlier if earlier.startswith("-") and "=" not in earlier else "")
            if repository := _repository(flag, value):
                yield f"{place}, argument {flag or repository}", (value,)
    for variable in mappings(container, "env"):
        name, text = str(variable.get("name")), variable.get("value")
        if isinstance(text, str) and _repository(name, text):
            yield f"{place}, variable {name}", (text,)


def _repository(setting: str, value: str) -> str | None:
    """If the value is an image with a tag or digest. `db:5432` is one only where the setting's name says so."""
    reference = _REFERENCE.fullmatch(value)
    if reference and reference["version"] and ("/" in reference["repository"] or "image" in setting.lower()):
        return reference["repository"]
    return None
