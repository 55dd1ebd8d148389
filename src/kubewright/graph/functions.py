"""Functions on values that every language leaves to the engine, so that all of them give the same text."""

import json

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json


def to_json(value: Json) -> str:
    """Compact, with sorted keys and whole numbers as integers: not every language keeps order, or 1.0 apart from 1."""
    return json.dumps(_whole_numbers(value), separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def concat(*parts: Json) -> str:
    """Strings as they are and everything else as JSON, joined."""
    if None in parts:
        raise KubewrightError("a value that is interpolated into a string is null", remedy="Give it a default.")
    return "".join(part if isinstance(part, str) else to_json(part) for part in parts)


def _whole_numbers(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
