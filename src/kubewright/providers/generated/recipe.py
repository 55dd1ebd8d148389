"""What tells one kind of generated value from another: its inputs, and how it is made."""

from abc import ABC, abstractmethod
from collections.abc import Set
from typing import ClassVar

from msgspec import Struct

from kubewright.graph.values import Json, Manifest
from kubewright.readiness.verdict import Ready, Verdict


class CommonInputs(Struct, frozen=True, rename="camel"):
    rotation: Json = None
    renamed_from: str | tuple[str, ...] = ()


class Recipe(ABC):
    """One declaration. Creating it checks the inputs."""

    kind: ClassVar[str]
    value_name: ClassVar[str]
    """The output that cannot be made again."""
    public_names: ClassVar[tuple[str, ...]] = ()
    """The outputs that are no secret even where a Secret holds them."""
    setting_names: ClassVar[tuple[str, ...]]
    """The inputs that are kept with the value, and shown in plans."""
    defining_names: ClassVar[tuple[str, ...]]
    """The settings that cannot change without a new value."""

    inputs: CommonInputs
    settings: Manifest
    """The settings as the program declares them, with their defaults, and in one spelling."""

    @abstractmethod
    def __init__(self, name: str, inputs: Manifest) -> None: ...

    @abstractmethod
    def draw(self, settings: Manifest, *, is_first: bool) -> Manifest:
        """The outputs of a new value."""

    def renew(self, settings: Manifest, kept: Manifest) -> Manifest:
        """The outputs that must change for the kept value to go on serving."""
        return {}

    @abstractmethod
    def stand_in(self) -> Manifest:
        """Outputs for a test."""

    @staticmethod
    @abstractmethod
    def secret_outputs(body: Manifest, secret_inputs: Set[str]) -> list[str]:
        """The names of the outputs that are masked."""

    @staticmethod
    def may_name_objects(body: Manifest) -> bool:
        return False

    @staticmethod
    def remarks(kept: Manifest | None, body: Manifest) -> list[str]:
        """What a plan says of going from the kept value to this one."""
        return []

    @staticmethod
    def assess(body: Manifest) -> Verdict:
        return Ready()
