"""Kubernetes infrastructure as code."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubewright.sdk.public import *  # noqa: F403
else:

    def __getattr__(name):
        """The SDK loads on first use, because the command line imports this package too."""
        from importlib.util import find_spec

        # `from kubewright import hosts` asks here before it imports the package.
        if not find_spec(f"{__name__}.{name}"):
            import kubewright.sdk.public as public

            if name in ("__all__", *public.__all__):
                globals()[name] = found = getattr(public, name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
