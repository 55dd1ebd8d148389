from objects.conftest import stack  # noqa: F401
from support.commands import warm_kw  # noqa: F401
