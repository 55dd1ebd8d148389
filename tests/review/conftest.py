from support.commands import warm_kw  # noqa: F401
from support.stacks import stack

__all__ = ["stack"]
