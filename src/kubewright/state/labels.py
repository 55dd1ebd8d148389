"""How our own Secrets and Leases say what they are, and whose."""

from collections.abc import Iterator
from contextlib import contextmanager

from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.state.store import StackId, StateMoved

ROLE = "kubewright.dev/role"
"""`state`, `vault`, `revision-N` or `lock`, with `-part` for what a large one is split into."""
OWNER = "kubewright.dev/owner"
MANAGER = "kubewright"
_PROJECT = "kubewright.dev/project"
_STACK = "kubewright.dev/stack"


def is_bookkeeping(manifest: Manifest) -> bool:
    """Whether an object holds some stack's state, vault, revision or lock."""
    return manifest["kind"] in ("Secret", "Lease") and {ROLE, OWNER} <= set(dig(manifest, "metadata", "labels") or ())


def owner_of(manifest: Manifest) -> StackId:
    metadata = manifest["metadata"]
    annotations = metadata.get("annotations", {})
    return StackId(annotations.get(_PROJECT, "?"), annotations.get(_STACK, "?"), metadata["namespace"])


def new_object(api: Api, name: str, role: str, stack: StackId) -> Manifest:
    metadata = {
        "name": name,
        "namespace": stack.namespace,
        "labels": {"app.kubernetes.io/managed-by": MANAGER, ROLE: role, OWNER: stack.slug},
        "annotations": {_PROJECT: stack.project, _STACK: stack.stack},
    }
    return {"apiVersion": api.api_version, "kind": api.kind, "metadata": metadata}


@contextmanager
def swapping(name: str, location: str) -> Iterator[None]:
    """Turns the ways in which the server says that an object is not as expected into StateMoved."""
    try:
        yield
    except ApiError as error:
        if error.status == 409 or error.says_missing(name):
            raise StateMoved(location) from None
        raise error.about(location) from None
