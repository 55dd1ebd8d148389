"""One deployment of a project, and all that can be done with it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from kubewright.api.inputs import Inputs
from kubewright.api.loops import in_background
from kubewright.api.masking import masked_error
from kubewright.api.refusal import PlanRefused
from kubewright.api.registry import REGISTRY
from kubewright.api.run import Run
from kubewright.api.workspace import Workspace, cluster_choice, find_project
from kubewright.contracts.settings import Settings
from kubewright.contracts.steps import Observed
from kubewright.contracts.view import Session
from kubewright.engine import outputs, status, targets
from kubewright.engine.apply.consent import Approve
from kubewright.engine.apply.destroy import destroy
from kubewright.engine.apply.up import first_plan, up
from kubewright.engine.resolve.tree import Program
from kubewright.engine.session import require_state
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Failed, Finished, Notice
from kubewright.graph.identity import Key
from kubewright.graph.plan import Plan
from kubewright.graph.policy import parse_policy
from kubewright.graph.revisions import Write
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json, Manifest
from kubewright.graph.words import first_few
from kubewright.readiness.verdict import Verdict
from kubewright.state.document import Run as PastRun

if TYPE_CHECKING:
    from kubewright.api.state import StateCommands

PathLike = str | os.PathLike[str]
_LONGEST_MESSAGE = 1000


class RunFailed(KubewrightError):
    """An `up` or `destroy` in which something failed. State is saved, and the next run carries on from there."""

    def __init__(self, finished: Finished, failures: list[Failed]) -> None:
        super().__init__("\n".join(f"{failure.key}: {failure.message}" for failure in failures))
        self.finished = finished
        self.failures = failures


class ObjectStatus(Struct, frozen=True):
    key: Key
    api_version: str
    exists: bool
    verdict: Verdict
    drift: str | None


class Revision(Struct, frozen=True):
    run: PastRun
    writes: list[Write] | None
    """None once they are no longer kept."""


class Stack:
    """Each method reads the project's files and the cluster anew, blocks until it is done, and raises KubewrightError.

    Plans, events and errors have their secrets masked, unless `show_secrets` is given.
    """

    def __init__(
        self,
        directory: PathLike = ".",
        *,
        stack: str = "default",
        namespace: str | None = None,
        context: str | None = None,
        kubeconfig: PathLike | None = None,
        config: Mapping[str, Json] | None = None,
        on_event: Emit | None = None,
        project: str | None = None,
        inputs: Inputs | None = None,
        sandbox: bool = False,
        stop_on_signals: bool = False,
        policies: Sequence[str | Sequence[str]] = (),
    ) -> None:
        """`config` goes over the stack's settings. With `stop_on_signals`, SIGTERM ends a run as gently as Ctrl-C."""
        self._directory, self._project, self._stack = Path(directory).absolute(), project, stack
        self._cluster = cluster_choice(namespace, context, kubeconfig, sandbox)
        self._namespace, self._config, self._inputs = namespace, dict(config or {}), inputs or Inputs()
        self._on_event, self._stop_on_signals = on_event, stop_on_signals
        commands = [policies] if isinstance(policies, str) else policies
        self._policies = tuple(parse_policy(command, self._directory) for command in commands)
        self._secrets = Redactor()

    def plan(
        self,
        *,
        targets: Sequence[str] = (),
        adopt: bool = False,
        force_conflicts: bool = False,
        strict: bool = False,
        create_stack: bool = False,
        hooks: bool = True,
        show_secrets: bool = False,
        save_to: PathLike | None = None,
    ) -> Plan:
        """What `up` would change, checked by the cluster. Nothing is written, but for a saved plan at `save_to`."""
        settings = Settings(
            targets=_chosen(targets),
            adopt=adopt,
            force_conflicts=force_conflicts,
            strict=strict,
            known_stack_only=not create_stack,
            hooks=hooks,
            show_secrets=show_secrets,
        )
        with self._run(settings) as run, run.program() as program:
            if save_to is None:
                return run.plan_of(run.in_session(lambda session: first_plan(session, program)))
            from kubewright.api.saved_plans import save_plan

            return run.plan_of(save_plan(run, program, Path(save_to), self._config))

    def up(
        self,
        *,
        approve: Callable[[Plan], bool] | None = None,
        targets: Sequence[str] = (),
        adopt: bool = False,
        force_conflicts: bool = False,
        strict: bool = False,
        create_stack: bool = False,
        allow_data_loss: bool = False,
        hooks: bool = True,
        wait: bool = True,
        timeout: float | None = None,
        rollback_on_failure: bool = False,
        logs: bool = False,
        show_secrets: bool = False,
        saved_plan: PathLike | None = None,
        message: str = "",
    ) -> Finished:
        """Apply the plan, wait until everything is ready, and prune. Raises RunFailed if a change fails.

        `approve` gets the plan before anything is written, and each late plan that deletes or replaces something.
        """
        settings = Settings(
            writing=True,
            unattended=approve is None,
            wait=wait,
            timeout=timeout,
            targets=_chosen(targets),
            adopt=adopt,
            force_conflicts=force_conflicts,
            strict=strict,
            known_stack_only=not create_stack,
            allow_data_loss=allow_data_loss,
            show_secrets=show_secrets,
            hooks=hooks,
            rollback_on_failure=rollback_on_failure,
            logs=logs,
            message=_checked(message),
        )
        if saved_plan is None:
            with self._run(settings) as run, run.program() as program:
                return _outcome(run, run.in_session(lambda session: up(session, program, _approval(run, approve))))
        from kubewright.api.saved_plans import load_plan, settings_of
        from kubewright.engine.plan.saved import guard_for

        saved = load_plan(Path(saved_plan))
        with self._run(settings_of(saved, settings)) as run, run.program() as program:
            approval, config = _approval(run, approve), self._config
            return _outcome(
                run, run.in_session(lambda session: up(session, program, approval, [guard_for(session, saved, config)]))
            )

    def rollback(
        self,
        revision: int | None = None,
        *,
        approve: Callable[[Plan], bool] | None = None,
        targets: Sequence[str] = (),
        adopt: bool = False,
        force_conflicts: bool = False,
        allow_data_loss: bool = False,
        hooks: bool = True,
        wait: bool = True,
        timeout: float | None = None,
        logs: bool = False,
        show_secrets: bool = False,
        message: str = "",
    ) -> Finished:
        """As `up`, of what an earlier revision declared: by default the one before. It needs no program."""
        from kubewright.engine.apply.rollback import roll_back

        settings = Settings(
            writing=True,
            unattended=approve is None,
            wait=wait,
            timeout=timeout,
            targets=_chosen(targets),
            adopt=adopt,
            force_conflicts=force_conflicts,
            allow_data_loss=allow_data_loss,
            show_secrets=show_secrets,
            hooks=hooks,
            logs=logs,
            message=_checked(message),
        )
        with self._run(settings) as run:
            approval = _approval(run, approve)
            return _outcome(
                run, run.from_state(lambda session, program: roll_back(session, revision, approval, program))
            )

    def destroy(
        self,
        *,
        approve: Callable[[Plan], bool] | None = None,
        targets: Sequence[str] = (),
        allow_data_loss: bool = False,
        hooks: bool = True,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Finished:
        """Delete everything that the stack owns. It works from state alone, and raises RunFailed if a delete fails."""
        settings = Settings(
            writing=True,
            unattended=approve is None,
            wait=wait,
            timeout=timeout,
            targets=_chosen(targets),
            allow_data_loss=allow_data_loss,
            hooks=hooks,
        )
        with self._run(settings) as run:
            approval = _approval(run, approve)
            return _outcome(run, run.from_state(lambda session, program: destroy(session, approval, program)))

    def outputs(self, *, show_secrets: bool = False) -> dict[str, Json]:
        """What the last `up` or `refresh` recorded."""

        async def work(session: Session) -> dict[str, Json]:
            await require_state(session)
            return await outputs.read(session)

        with self._run(Settings(show_secrets=show_secrets)) as run:
            return run.in_session(work)

    def status(self, *, targets: Sequence[str] = (), strict: bool = False) -> list[ObjectStatus]:
        """Whether each of the stack's objects is ready, and whether it has drifted."""
        with self._run(Settings(targets=_chosen(targets), strict=strict)) as run:
            return _statuses(run, run.from_state(status.observe))

    def refresh(self, *, targets: Sequence[str] = (), timeout: float | None = None) -> list[ObjectStatus]:
        """As `status`, and it updates the recorded outputs."""
        with self._run(Settings(writing=True, timeout=timeout, targets=_chosen(targets))) as run:
            workspace = run.workspace
            with workspace.program() if workspace.project.runtime else nullcontext() as program:
                return _statuses(run, run.in_session(lambda session: status.refresh(session, program)))

    def history(self) -> list[PastRun]:
        """The stack's last revisions, oldest first."""
        return self.state.read().history

    def revision(self, number: int) -> Revision:
        """One revision, with what it wrote."""
        from kubewright.engine.revisions.history import numbered, writes_of

        async def work(session: Session, program: Program | None) -> Revision:
            await require_state(session)
            found = numbered(session.journal.state.history, number)
            if program:
                await status.evaluate_only(session, program)
            return Revision(found, await writes_of(session, found))

        with self._run(Settings()) as run:
            return run.from_state(work)

    def render(self, *, targets: Sequence[str] = (), show_secrets: bool = False) -> list[Manifest]:
        """The program's objects, with no cluster. The API server refuses those that hold a placeholder."""
        with self._run(Settings(show_secrets=show_secrets)) as run:
            return _render(run, _chosen(targets), show_secrets)

    def graph(self) -> str:
        """The program's objects and dependencies as a Mermaid flowchart, with no cluster."""
        from kubewright.engine.diagram import mermaid
        from kubewright.engine.render import expand_offline

        with self._run(Settings()) as run, run.workspace.program() as program:
            directory, namespace = run.workspace.location.directory, run.workspace.location.namespace or ""
            catalog = run.offline(lambda: expand_offline(program, REGISTRY, directory, namespace, run.secrets))
            return mermaid(catalog, run.secrets.redact)

    def secret(self, name: str) -> str:
        """The value of a secret setting, unmasked."""
        with self._run(Settings()) as run:
            return run.workspace.secret_reader()(name)

    @property
    def state(self) -> "StateCommands":
        from kubewright.api.state import StateCommands

        return StateCommands(self._run)

    def redact(self, text: str) -> str:
        """Hide the secrets that the latest operation has met, as in a log line."""
        return self._secrets.redact(text)

    @contextmanager
    def _run(self, settings: Settings, state: str | None = None) -> Iterator[Run]:
        """`state` takes the place of the project's."""
        self._secrets = secrets = Redactor()
        try:
            project = find_project(self._directory, self._project, self._stack, self._inputs)
            project = replace(project, state=state) if state else project
            is_named = self._project is not None
            workspace = Workspace(
                project, self._cluster, self._namespace, self._config, self._inputs, is_named=is_named
            )
            settings = replace(settings, policies=(*project.policies, *self._policies))
            yield Run(workspace, settings, secrets, self._on_event, self._stop_on_signals)
        except KubewrightError as error:
            if settings.show_secrets or isinstance(error, RunFailed | PlanRefused):
                raise
            raise masked_error(error, secrets) from None


def _chosen(names: Sequence[str]) -> tuple[str, ...] | None:
    return ((names,) if isinstance(names, str) else tuple(names)) or None


def _checked(message: str) -> str:
    if len(message) > _LONGEST_MESSAGE:
        raise KubewrightError(f"the message is longer than {_LONGEST_MESSAGE} characters", remedy="Shorten it.")
    message.encode()  # Text that state cannot hold must fail before anything is written.
    return message


def _approval(run: Run, approve: Callable[[Plan], bool] | None) -> Approve:
    async def ask(plan: Plan) -> None:
        if approve and not await in_background(lambda: approve(run.mask(plan))):
            raise KubewrightError("the plan was declined")

    return ask


def _outcome(run: Run, finished: Finished) -> Finished:
    if not finished.succeeded:
        raise RunFailed(finished, run.failures)
    return run.mask(finished)


def _statuses(run: Run, found: list[Observed]) -> list[ObjectStatus]:
    statuses = (
        ObjectStatus(item.record.key, item.record.api_version, item.live is not None, item.verdict, item.drift)
        for item in found
    )
    return run.mask(sorted(statuses, key=lambda found: str(found.key)))


def _render(run: Run, chosen: tuple[str, ...] | None, show_secrets: bool) -> list[Manifest]:
    from kubewright.engine import render

    directory, namespace = run.workspace.location.directory, run.workspace.location.namespace or ""
    with run.workspace.program(offline=not show_secrets) as program:
        rendered = run.offline(lambda: render.render(program, REGISTRY, directory, namespace, run.secrets))
    targets.require_matches(chosen, (resource.record for resource in rendered.resources))
    for name in rendered.left_out:
        run.emit(Notice(f"{name} is left out, as it cannot be rendered without a cluster", warning=True))
    manifests = {
        resource.key: render.printable(resource, run.secrets, show_secrets=show_secrets)
        for resource in rendered.resources
        if targets.selects(chosen, resource.record.target_steps, resource.key)
    }
    if marked := [key for key, manifest in manifests.items() if render.has_placeholders(manifest)]:
        message = f"masked or unknown values stand in {first_few(marked)}, so the API server will refuse to apply that"
        run.emit(Notice(message, warning=True))
    return list(manifests.values())
