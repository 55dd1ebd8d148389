"""Writing a plan to a file, and reading it back."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kubewright.api.registry import REGISTRY
from kubewright.api.run import Run
from kubewright.contracts.settings import Settings
from kubewright.contracts.view import Session
from kubewright.engine.apply.up import first_plan
from kubewright.engine.plan import saved
from kubewright.engine.plan.review import Reviewed
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph
from kubewright.graph.values import Json
from kubewright.manifest.sources import read_location


def _may_vary(graph: Graph) -> bool:
    """Charts and generated values are random, and `restart_on` uses a key that a new stack does not have yet."""
    return any(
        node.type in ("chart", "release") or REGISTRY.is_generated(node.type) or node.options.restart_on
        for node in graph.nodes
    )


def save_plan(run: Run, program: Program, path: Path, config: Mapping[str, Json]) -> Reviewed:
    """A plan that a policy refuses is not saved."""

    async def first_try(session: Session) -> saved.Values:
        session = replace(session, settings=replace(session.settings, policies=()))  # They judge the second one.
        return saved.values_of((await first_plan(session, program)).changes)

    async def work(session: Session) -> tuple[Reviewed, saved.SavedPlan]:
        reviewed = await first_plan(session, program)
        return reviewed, await saved.save(session, reviewed.changes, earlier, config)

    earlier = run.in_session(first_try) if program.dialogue or _may_vary(program.graph) else None
    reviewed, document = run.in_session(work)
    if reviewed.refusals:
        return reviewed
    try:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(document, order="deterministic")) + b"\n")
    except OSError as error:
        raise KubewrightError(f"cannot write {path}: {error.strerror}") from None
    return reviewed


def load_plan(path: Path) -> saved.SavedPlan:
    return saved.read(read_location(str(path), Path()), str(path))


def settings_of(plan: saved.SavedPlan, given: Settings) -> Settings:
    """The run takes on the options that shaped the plan. Consent to data loss is never taken from a file."""
    return replace(
        given,
        targets=given.targets or plan.targets or None,
        adopt=plan.adopt,
        force_conflicts=plan.force_conflicts,
        strict=given.strict or plan.strict,
        known_stack_only=given.known_stack_only and not plan.create_stack,
        hooks=given.hooks and not plan.no_hooks,
    )
