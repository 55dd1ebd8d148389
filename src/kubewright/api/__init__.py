"""The Python API. The command line is built on it, so both have the same guards and the same masking."""

from kubewright.api.inputs import Inputs
from kubewright.api.stack import RunFailed, Stack
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Event, Finished
from kubewright.graph.plan import Change, FieldChange, Plan

__all__ = ["Change", "Event", "FieldChange", "Finished", "Inputs", "KubewrightError", "Plan", "RunFailed", "Stack"]
