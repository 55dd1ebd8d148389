"""The outputs of another stack."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kubewright.graph.errors import KubewrightError
from kubewright.sdk.declaration import declare
from kubewright.sdk.generated_values import without_none
from kubewright.sdk.handles import AnyCluster, Handle
from kubewright.sdk.options import Options
from kubewright.sdk.output import Input, Output
from kubewright.sdk.type_info import NoSuchField

if TYPE_CHECKING:
    from kubewright.sdk.hints import JsonOutput


class StackReference(Handle):
    """Reads what another stack's last `up` exported. Its secret outputs stay secret."""

    outputs: Output[dict[str, Any]]

    def __init__(
        self,
        project: str,
        /,
        *,
        stack: Input[str] | None = None,
        namespace: Input[str] | None = None,
        cluster: AnyCluster | None = None,
        state: Input[str] | None = None,
        opts: Options | None = None,
    ) -> None:
        """The stack's name, namespace and cluster are by default the same as this stack's.

        `state` is that project's `state:` setting, if it has one.
        """
        if cluster is not None:
            opts = replace(opts or Options(), cluster=cluster)
        inputs = without_none({"stack": stack, "namespace": namespace, "state": state})
        self._bind(declare("stackReference", project, inputs, opts, "StackReference"))

    def output(self, name: str, /) -> "JsonOutput":
        """One output. If the stack lacks it the plan fails, unless it is given `or_else`."""
        if not isinstance(name, str):
            raise KubewrightError("`output` takes an output's name, as plain text")
        return self["outputs"][name]

    def _output(self, name: str) -> Output[object]:
        if name != "outputs":
            raise NoSuchField(f"StackReference has no attribute {name!r}", remedy=f'Write .output("{name}").')
        return self[name]
