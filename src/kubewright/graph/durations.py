"""Lengths of time as people write them."""

import re

from kubewright.graph.errors import KubewrightError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"


def parse_duration(text: str) -> float:
    """The seconds in `90`, `90s`, `1.5m` or `1h30m`."""
    if not re.fullmatch(rf"{_NUMBER}|(?:{_NUMBER}(?:ms|s|m|h))+", text):
        raise KubewrightError(f"{text!r} is not a duration", remedy="Write it like 90s, 5m or 1h30m.")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(rf"({_NUMBER})([a-z]*)", text))
