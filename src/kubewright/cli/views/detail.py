"""How much of a plan is shown."""

from enum import Enum, auto


class Detail(Enum):
    SUMMARY = auto()
    """One line an object."""
    NORMAL = auto()
    """All of a small plan. A large one is folded."""
    FULL = auto()
