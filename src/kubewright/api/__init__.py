"""The Python API. The command line is built on it, so both have the same guards and the same masking."""

from kubewright.api.inputs import Inputs
from kubewright.api.refusal import PlanRefused
from kubewright.api.stack import Revision, RunFailed, Stack
from kubewright.api.stack_list import StackSummary, list_stacks
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Event, Finished
from kubewright.graph.plan import Change, FieldChange, Highlight, Plan
from kubewright.graph.revisions import Write
from kubewright.state.document import Run

__all__ = [
    "Change",
    "Event",
    "FieldChange",
    "Finished",
    "Highlight",
    "Inputs",
    "KubewrightError",
    "Plan",
    "PlanRefused",
    "Revision",
    "Run",
    "RunFailed",
    "Stack",
    "StackSummary",
    "Write",
    "list_stacks",
]
