from objects.conftest import stack  # noqa: F401
