"""A random text."""

import string
from collections.abc import Set
from random import Random, SystemRandom

from msgspec import field

from kubewright.graph.errors import KubewrightError
from kubewright.graph.inputs import typed
from kubewright.graph.values import Manifest
from kubewright.providers.generated.recipe import CommonInputs, Recipe

_LONGEST = 4096


class _Inputs(CommonInputs, frozen=True):
    length: int = 32
    alphabet: str = string.ascii_letters + string.digits
    minimums: dict[str, int] = field(default_factory=dict)
    secret: bool = True
    initial: str | None = None


class Password(Recipe):
    kind = "Password"
    value_name = "value"
    setting_names = ("length", "alphabet", "minimums", "secret", "rotation")
    defining_names = ("length", "alphabet", "minimums")
    inputs: _Inputs

    def __init__(self, name: str, inputs: Manifest) -> None:
        self._name, self.inputs = name, typed(inputs, _Inputs)
        _check(self.inputs)
        minimums: dict[str, int] = {}
        for characters, count in self.inputs.minimums.items():
            if count:
                minimums[_as_set(characters)] = max(count, minimums.get(_as_set(characters), 0))
        self.settings = {
            "length": self.inputs.length,
            "alphabet": _as_set(self.inputs.alphabet),
            "minimums": minimums,
            "secret": self.inputs.secret,
        }

    def draw(self, settings: Manifest, *, is_first: bool) -> Manifest:
        initial = self.inputs.initial if is_first else None
        return {"value": initial or _random_text(settings, SystemRandom())}

    def stand_in(self) -> Manifest:
        """A value that is not secret may be part of a name or be decoded, so it has the declared form."""
        if self.inputs.secret:
            return {"value": f"password-{self._name}"}
        return {"value": _random_text(self.settings, Random(self._name))}

    @staticmethod
    def secret_outputs(body: Manifest, secret_inputs: Set[str]) -> list[str]:
        return ["value"] if body["secret"] or "initial" in secret_inputs else []

    @staticmethod
    def may_name_objects(body: Manifest) -> bool:
        return not body["secret"]


def _check(inputs: _Inputs) -> None:
    if not 1 <= inputs.length <= _LONGEST:
        raise KubewrightError(f"its length is {inputs.length}", remedy=f"Give a length from 1 to {_LONGEST}.")
    if not inputs.alphabet:
        raise KubewrightError("its alphabet is empty", remedy="Give the characters that it may have.")
    if any(count < 0 or not characters for characters, count in inputs.minimums.items()):
        raise KubewrightError("a minimum is negative, or names no characters", remedy='Write {"0123456789": 2}.')
    if (required := sum(inputs.minimums.values())) > inputs.length:
        message = f"its minimums add up to {required}, and its length is {inputs.length}"
        raise KubewrightError(message, remedy="Make it longer, or lower a minimum.")
    if inputs.initial == "":
        raise KubewrightError("its initial value is empty", remedy="Give it one, or leave `initial` out.")


def _as_set(characters: str) -> str:
    """The order of the characters means nothing, and a repeated one is no more likely."""
    return "".join(sorted(set(characters)))


def _random_text(settings: Manifest, source: Random) -> str:
    drawn = [source.choice(characters) for characters, count in settings["minimums"].items() for _ in range(count)]
    drawn += [source.choice(settings["alphabet"]) for _ in range(settings["length"] - len(drawn))]
    source.shuffle(drawn)
    return "".join(drawn)
