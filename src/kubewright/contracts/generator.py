"""What the engine asks of a provider of generated values, beside what it asks of every provider."""

from abc import abstractmethod
from typing import TYPE_CHECKING, TypeVar

from kubewright.contracts.provider import Provider
from kubewright.contracts.steps import Resource
from kubewright.graph.values import Manifest

if TYPE_CHECKING:
    from kubewright.contracts.view import PlanView

P = TypeVar("P")


class Generator(Provider[P]):
    """The value is put into the resource's body while the program is resolved, and `apply` only stores that body.

    So whatever uses a new value is checked in the first plan, and an earlier revision brings its own value with it.
    """

    @abstractmethod
    def with_value(self, resource: Resource, view: "PlanView", *, may_change: bool) -> Resource:
        """Add the kept value to the body, or a new one if the inputs ask for that. This writes nothing.

        Without `may_change`, as for a resource that --target leaves out, the body gets the kept value or none.
        """

    @abstractmethod
    def is_usable(self, resource: Resource, *, is_stored: bool) -> bool:
        """Whether references may read the body yet."""

    @abstractmethod
    def value_of(self, resource: Resource) -> str | None:
        """The part of the body that cannot be made again, such as a certificate's key."""

    @abstractmethod
    def stand_in(self, name: str, inputs: Manifest) -> Manifest:
        """Check the inputs, and return a body for tests that is the same on every run."""
