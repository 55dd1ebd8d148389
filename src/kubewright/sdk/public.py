"""The names that `import kubewright as kw` offers."""

from kubewright.graph.errors import KubewrightError
from kubewright.sdk import config
from kubewright.sdk.charts import Chart, Release
from kubewright.sdk.components import Component
from kubewright.sdk.functions import export, format, secret, to_json, unsecret
from kubewright.sdk.generated_values import Certificate, Password
from kubewright.sdk.handles import AnyCluster, Handle
from kubewright.sdk.objects import CustomResource, Patch
from kubewright.sdk.options import Child, Options, Timeouts
from kubewright.sdk.output import Input, Output
from kubewright.sdk.sources import Cluster, ConfigFile, ConfigGroup, Directory
from kubewright.sdk.stack_reference import StackReference

__all__ = [
    "AnyCluster",
    "Certificate",
    "Chart",
    "Child",
    "Cluster",
    "Component",
    "ConfigFile",
    "ConfigGroup",
    "CustomResource",
    "Directory",
    "Handle",
    "Input",
    "KubewrightError",
    "Options",
    "Output",
    "Password",
    "Patch",
    "Release",
    "StackReference",
    "Timeouts",
    "config",
    "export",
    "format",
    "secret",
    "to_json",
    "unsecret",
]
