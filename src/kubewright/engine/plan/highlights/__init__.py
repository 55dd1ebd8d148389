"""What a reviewer must not miss about an operation. Each file is a pure function that finds one kind of highlight."""

from collections.abc import Collection

from kubewright.contracts.steps import Operation
from kubewright.engine.plan.highlights import destruction, exposure, images, rbac, restarts, schemas
from kubewright.engine.plan.highlights.transition import Concealed, Transition
from kubewright.graph.kinds import CONFIG_MAP, SECRET
from kubewright.graph.plan import Highlight
from kubewright.graph.secrets import Shape, mask

_FINDERS = (images.highlights, restarts.highlights, rbac.highlights, exposure.highlights, schemas.highlights)
_ONLY_DATA = {CONFIG_MAP, SECRET}
"""No rule has anything to say of these, and they are often large."""


def highlights_of(operation: Operation, secret: Collection[Shape]) -> tuple[Highlight, ...]:
    """The values at the `secret` fields are concealed before any rule sees them."""
    found = list(destruction.highlights(operation))
    is_new = operation.action in ("create", "run")
    before, after = (None, operation.declared) if is_new else (operation.live, operation.intended)
    if after and operation.key.group_kind not in _ONLY_DATA:
        transition = Transition(
            operation.key,
            mask(before or {}, secret, hide=Concealed),
            mask(after, secret, hide=Concealed),
            tuple(field.path for field in operation.diff),
            replaces_pods=operation.action == "replace" and not operation.orphans,
        )
        found += (highlight for find in _FINDERS for highlight in find(transition))
    return tuple(found)
