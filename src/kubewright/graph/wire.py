"""What both sides of the protocol share. The conversation is described in protocol.py."""

from collections.abc import Callable
from dataclasses import fields

from kubewright.graph import functions
from kubewright.graph.nodes import Options, Timeouts
from kubewright.graph.values import Json, Value

VERSION = 1
MARKER = "$kw"
FUNCTIONS: dict[str, Callable[..., Value]] = {"concat": functions.concat, "json": functions.to_json}
"""The functions that the engine computes itself, by the names of their operations."""


def wire_name(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


_OPTION_NAMES = {field.name: wire_name(field.name) for field in fields(Options)}


def options_to_json(options: Options) -> dict[str, Json]:
    """Return the options that are set, but for the transforms, which are no data."""
    given = {
        _OPTION_NAMES[name]: value
        for name, value in vars(options).items()
        if value not in (None, ()) and name != "transforms"
    }
    if options.timeouts:
        given["timeouts"] = {step: seconds for step, seconds in vars(options.timeouts).items() if seconds is not None}
    return given


def options_from_json(given: dict[str, Json]) -> Options:
    """The reverse of `options_to_json`. It checks nothing, so it is only for what the engine wrote."""
    values = {name: given[wire] for name, wire in _OPTION_NAMES.items() if wire in given}
    values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    if "timeouts" in values:
        values["timeouts"] = Timeouts(**values["timeouts"])
    return Options(**values)
