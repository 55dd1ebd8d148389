"""What the user has chosen for one run."""

from msgspec import Struct

from kubewright.graph.nodes import Options
from kubewright.graph.policy import Policy

DEFAULT_TIMEOUT = 600.0


class Settings(Struct, frozen=True):
    writing: bool = False
    """The run means to write, so a dry-run that lacks the rights is a problem rather than an unchecked change."""
    unattended: bool = False
    """Nobody is asked about the plan, so the run can take its lock while it plans."""
    wait: bool = True
    timeout: float | None = None
    targets: tuple[str, ...] | None = None
    adopt: bool = False
    force_conflicts: bool = False
    strict: bool = False
    """Fields that people added by hand are drift too."""
    known_stack_only: bool = False
    """Where the project has stack files, a stack with neither a file nor state is refused."""
    allow_data_loss: bool = False
    show_secrets: bool = False
    hooks: bool = True
    rollback_on_failure: bool = False
    logs: bool = False
    message: str = ""
    policies: tuple[Policy, ...] = ()

    def may_adopt(self, options: Options) -> bool:
        """A resource's own option wins over the run's flag, in either direction."""
        return self.adopt if options.adopt is None else options.adopt

    def may_force(self, options: Options) -> bool:
        return self.force_conflicts if options.force_conflicts is None else options.force_conflicts
