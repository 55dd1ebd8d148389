"""Giving the generated values of a render what they were before, so that only real changes are left. Pure."""

import re
import time
from collections.abc import Iterable
from copy import deepcopy

from kubewright.graph.identity import key_of
from kubewright.graph.kinds import POD_TEMPLATES, pod_template
from kubewright.graph.secrets import shape_of, strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm.generated.spots import Spot, contents, encoded
from kubewright.helm.generated.texts import BCRYPT

_CHECKSUM = re.compile("checksum|hash|sha(1|256)", re.IGNORECASE)
_DIGEST = re.compile("[0-9a-f]{32,}")
_CREDENTIAL = re.compile("pass|pwd|secret|cred|token|auth", re.IGNORECASE)
_LONGEST_PASSWORD, _SALT_END = 72, 29
"""Of bcrypt."""

Earlier = list[Manifest | None]
"""For each object, its earlier form."""


def holds_pem(value: Json) -> bool:
    return isinstance(value, str) and ("-----BEGIN " in value or "LS0tLS1CRUdJTi" in value)


def split_markers(objects: list[Manifest], spots: list[Spot]) -> tuple[list[Spot], list[Spot]]:
    """The markers, which are in a Pod template only to restart its Pods, and then the rest."""

    def is_marker(spot: Spot) -> bool:
        manifest = objects[spot.index]
        template = POD_TEMPLATES.get(key_of(manifest).group_kind)
        if not template or spot.path[: len(template)] != template:
            return False
        return "annotations" in spot.path or any(map(_CHECKSUM.search, shape_of(manifest, spot.path)[-2:]))

    used = {value for spot in spots if not is_marker(spot) for value in spot.values(objects)}
    markers = [spot for spot in spots if is_marker(spot) and used.isdisjoint(spot.values(objects))]
    return markers, [spot for spot in spots if spot not in markers]


def keep(
    objects: list[Manifest], spots: list[Spot], earlier: Earlier, given: Json = None
) -> tuple[list[Manifest], list[Spot]]:
    """The objects with their earlier values, and where those stand. `given` is what the user gave the chart.

    A value that stands in several places stays the same in all, and a Secret has the last word on it.
    """
    was: dict[Json, Json] = {}
    for spot in sorted(spots, key=lambda spot: objects[spot.index]["kind"] != "Secret"):
        for value, old in zip(spot.values(objects), spot.earlier_values(objects, earlier[spot.index]), strict=True):
            was[value] = old if was.get(value) is None else was[value]
    for value, old in list(was.items()):
        if isinstance(value, str) and old and encoded(value) in was:
            was[encoded(value)] = encoded(old)
    if any(holds_pem(value) and old != value for value, old in was.items()):
        from kubewright.helm.generated.certificates import to_renew

        sealed = {value: old for value, old in was.items() if holds_pem(value)}
        fixed = (text for text in _texts(objects) if holds_pem(text) and not any(value in text for value in sealed))
        was |= dict.fromkeys(to_renew(sealed, fixed, time.time()))
    enforced = _settle_hashes(was, [given, *map(contents, objects)])
    kept, placed = _copied(objects, spots), []
    for spot in spots:
        values = spot.values(objects)
        filled = spot.fill(kept, [value if was[value] is None else was[value] for value in values])
        placed += [filled] * enforced.isdisjoint(values)
    return kept, placed


def _texts(objects: list[Manifest]) -> Iterable[str]:
    return (text for manifest in objects for _, text in strings_in(contents(manifest) or manifest))


def _copied(objects: list[Manifest], spots: list[Spot]) -> list[Manifest]:
    changing = {spot.index for spot in spots}
    return [deepcopy(manifest) if index in changing else manifest for index, manifest in enumerate(objects)]


def _settle_hashes(was: dict[Json, Json], sources: Json) -> set[str]:
    """A salted hash is new in each render, but may stay only while its password does.

    Returns those that are not of a generated password, for which the program is right whatever the cluster holds.
    """
    hashes = [value for value, old in was.items() if re.fullmatch(BCRYPT, str(value).strip()) and old != value]
    if not hashes:
        return set()
    import bcrypt

    def matches(password: str, hashed: str | None) -> bool:
        found = re.fullmatch(BCRYPT, (hashed or "").strip())
        return bool(found and bcrypt.checkpw(password.encode(), found[0].encode()))

    named = [text for shape, text in strings_in(sources) if any(map(_CREDENTIAL.search, shape))]
    short = (one for one in (*was, *named) if isinstance(one, str) and one not in hashes and one.isprintable())
    passwords = list(dict.fromkeys(one for one in short if 0 < len(one.encode()) <= _LONGEST_PASSWORD))
    enforced = set()
    for hashed in hashes:
        password = next((one for one in passwords if matches(one, hashed)), None)
        kept = was.get(password) or password
        if password not in was:
            enforced.add(hashed)
        if not (kept and matches(kept, was[hashed])):
            salt = hashed[:_SALT_END].encode()
            was[hashed] = bcrypt.hashpw(kept.encode(), salt).decode() if kept and kept != password else None
    return enforced


def keep_markers(objects: list[Manifest], markers: list[Spot], earlier: Earlier) -> tuple[list[Manifest], list[Spot]]:
    """A marker stays as it was unless a Secret or ConfigMap that its Pods use has really changed."""
    configuration = {
        (one["kind"].lower(), one["metadata"]["name"]): contents(one) != contents(old or {})
        for one, old in zip(objects, earlier, strict=True)
        if contents(one)
    }
    kept, placed = _copied(objects, markers), []
    for spot in markers:
        template = pod_template(key_of(objects[spot.index]), objects[spot.index])
        mentions = [("".join(shape[-2:]).lower(), text) for shape, text in strings_in(template)]
        used = {(kind, text) for place, text in mentions for kind in ("secret", "configmap") if kind in place}
        # Pods that mount none of them may read them through the API.
        changed = any(configuration[name] for name in used & configuration.keys() or configuration)
        values = spot.earlier_values(objects, earlier[spot.index])
        placed.append(spot if changed or None in values else spot.fill(kept, values))
    return kept, placed


def checksums(objects: list[Manifest], markers: list[Spot], given: Json) -> list[Spot]:
    """Digests in Pod annotations that are not generated, but were when `lookup` found nothing yet."""
    users = {text for _, text in strings_in(given)}
    known = {(spot.index, spot.path) for spot in markers}
    found = []
    for index, manifest in enumerate(objects):
        if template := POD_TEMPLATES.get(key_of(manifest).group_kind):
            for (name, *_), text in strings_in(dig(manifest, *template, "metadata", "annotations") or {}):
                path = (*template, "metadata", "annotations", name)
                if (
                    _CHECKSUM.search(name)
                    and _DIGEST.fullmatch(text)
                    and text not in users
                    and (index, path) not in known
                ):
                    found.append(Spot(index, path, [(0, len(text))]))
    return found
