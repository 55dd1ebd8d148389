"""Kubernetes infrastructure as code."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubewright.sdk.public import *  # noqa: F403
else:

    def __getattr__(name):
        """The SDK loads on first use, because the command line imports this package too."""
        from kubewright.sdk import public

        if name not in public.__all__ and name != "__all__":
            raise AttributeError(f"module 'kubewright' has no attribute {name!r}")
        globals()[name] = found = getattr(public, name)
        return found
