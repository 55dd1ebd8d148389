"""Which value a declaration gets: the kept one, that one renewed, or a new one."""

import secrets
from collections.abc import Collection

from kubewright.graph.functions import concat
from kubewright.graph.values import Manifest
from kubewright.providers.generated.entries import Entry
from kubewright.providers.generated.recipe import Recipe


def choose(recipe: Recipe, entry: Entry | None, ignored: Collection[str]) -> Manifest:
    """Return the resource's body. The `ignored` settings stay as they are kept."""
    rotation = recipe.inputs.rotation
    settings = recipe.settings | {"rotation": None if rotation is None else concat(rotation)}
    if entry is None:
        return _drawn(recipe, settings, None)
    # A rotation that goes missing, as with a setting that is not given, asks for nothing.
    staying = {*ignored, "rotation"} if rotation is None else set(ignored)
    settings |= {name: entry.current[name] for name in staying & settings.keys()}
    for kept in (entry.current, *reversed(entry.withdrawn)):
        if all(settings[name] == kept[name] for name in (*recipe.defining_names, "rotation")):
            return kept | settings | recipe.renew(settings, kept)
    return _drawn(recipe, settings, entry.current["id"])


def _drawn(recipe: Recipe, settings: Manifest, replaces: str | None) -> Manifest:
    outputs = recipe.draw(settings, is_first=replaces is None)
    return settings | outputs | {"id": secrets.token_hex(16), "replaces": replaces}
