"""Settings as the types that a program asks for. msgspec is the judge."""

import datetime
import decimal
import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NewType, NotRequired, TypedDict

import msgspec
import pytest

from kubewright.graph.errors import KubewrightError
from kubewright.sdk.conversion import WrongType, convert


class Tier(enum.Enum):
    GOLD = "gold"


class Limits(TypedDict):
    cpu: int
    memory: "NotRequired[str]"


@dataclass
class Database:
    limits: Limits
    tier: Tier | None = None
    zones: list[str] = field(default_factory=list)


TYPES = [
    *(str, int, float, bool, None, Any, list, dict, datetime.date, decimal.Decimal),
    *(list[int], Sequence[str], set[int], tuple[int, ...], tuple[int, str], dict[str, int], Mapping[int, bool]),
    *(int | None, int | str, list[int] | None, Literal["gold", "3"], Annotated[int, "note"], NewType("Port", int)),
    *(Tier, Limits, Database, list[Database]),
]
VALUES = [
    *(None, True, 0, 1, 3, -3, 3.0, 2.5, "", "3", "3.0", "2.5", "true", "False", "no", "null", "gold", "2027-01-02"),
    *([], [1, "2"], ["a"], [None], {}, {"1": "true"}, {"cpu": "2", "other": 1}, {"cpu": 1, "memory": 1}),
    *({"limits": {"cpu": 1}}, {"limits": {}}, [{"limits": {"cpu": 1}, "tier": "gold", "zones": ["a"]}]),
]


def outcome(function, error):
    try:
        return repr(function())
    except error:
        return "refused"


@pytest.mark.parametrize("type_", TYPES, ids=str)
def test_it_converts_and_refuses_what_msgspec_does(type_):
    for value in VALUES:
        ours = outcome(lambda value=value: convert(value, type_), WrongType)
        theirs = outcome(lambda value=value: msgspec.convert(value, type_, strict=False), msgspec.ValidationError)
        assert ours == theirs, value


def test_a_mistake_names_its_place_and_not_its_value():
    with pytest.raises(WrongType) as caught:
        convert([{"limits": {"cpu": "many"}}], list[Database])
    assert str(caught.value) == "expected `int`, got `str` at `[0].limits.cpu`"
    with pytest.raises(KubewrightError, match="cannot be read as complex"):
        convert("1", complex)
