from support.stacks import stack  # noqa: F401
