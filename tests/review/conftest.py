from support.stacks import stack

__all__ = ["stack"]
