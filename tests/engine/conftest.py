from support.proxy import proxy
from support.stacks import stack

__all__ = ["proxy", "stack"]
