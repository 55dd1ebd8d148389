"""Refusing to create a stack whose name is probably mistyped."""

from contextlib import suppress

from kubewright.contracts.view import Session
from kubewright.engine.session import other_namespaces_hint
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.words import first_few
from kubewright.kube.errors import ApiError
from kubewright.project.files import Project
from kubewright.state.cluster import ClusterStore


class UnknownStack(KubewrightError):
    """A stack has neither a file nor state, and the user did not ask to create it."""


def may_be_unknown(project: Project) -> bool:
    """Whether other stacks of the project have files, and this one has none."""
    with_files = project.stacks_with_files()
    return bool(with_files) and project.stack not in with_files


async def refuse_if_unknown(session: Session, project: Project) -> None:
    if session.journal.exists:
        return
    store, with_files = session.journal.store, project.stacks_with_files()
    known = set(with_files)
    if isinstance(store, ClusterStore):
        with suppress(ApiError):
            known |= {stack.stack for stack in await store.neighbours() if stack.project == project.name}
    hints = (
        did_you_mean(project.stack, known) or f"--stack chooses one that has a file: {first_few(with_files)}.",
        await other_namespaces_hint(session),
        "To create this one, pass --create-stack.",
    )
    raise UnknownStack(
        f"stack {project.stack} has no file kubewright.{project.stack}.yaml, and no state in {store.location}",
        remedy=" ".join(filter(None, hints)),
    )
