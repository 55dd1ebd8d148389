from support.lasting import project
from support.proxy import proxy

__all__ = ["project", "proxy"]
