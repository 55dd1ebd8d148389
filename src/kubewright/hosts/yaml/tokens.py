"""Parses a resource's `type`, which is a Pulumi type token."""

import re
from typing import NamedTuple

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.nodes import NodeType
from kubewright.hosts.yaml.pulumi import RANDOM_INPUTS


class Token(NamedTuple):
    type: NodeType
    api_version: str | None = None
    kind: str | None = None
    pulumi_type: str | None = None
    """Set where Pulumi's properties differ from the inputs of the node."""


_KNOWN_TOKENS = {
    "pulumi:providers:kubernetes": Token("cluster"),
    "kubernetes:apiextensions.k8s.io:CustomResource": Token("object"),
    "kubernetes:apiextensions.k8s.io:CustomResourcePatch": Token("patch"),
    "kubernetes:apiextensions:CustomResource": Token("object"),
    "kubernetes:apiextensions:CustomResourcePatch": Token("patch"),
    "kubernetes:yaml/v2:ConfigFile": Token("configFile"),
    "kubernetes:yaml/v2:ConfigGroup": Token("configGroup"),
    "kubernetes:kustomize/v2:Directory": Token("directory"),
    "kubernetes:helm.sh/v4:Chart": Token("chart"),
    "kubernetes:helm.sh/v3:Release": Token("release"),
    "kubewright:Password": Token("password"),
    "kubewright:Certificate": Token("certificate"),
    "kubewright:StackReference": Token("stackReference"),
    "pulumi:pulumi:StackReference": Token("stackReference", pulumi_type="StackReference"),
    **{f"random:{name}": Token("password", pulumi_type=name) for name in RANDOM_INPUTS},
    "gke:Cluster": Token("gkeCluster"),
    "gke:NodePool": Token("gkeNodePool"),
}
_OBJECT_TOKEN = re.compile(
    r"kubernetes:(?!yaml/|helm\.sh/|kustomize/)(?:core/|([a-z0-9.-]+/))([a-z0-9-]+):([A-Z]\w*?)(Patch)?"
)

_RANDOM_MODULE = re.compile(r"(?<=^random:)index(/\w+)?:")
"""Pulumi lets a program leave this part out."""


def parse_token(text: str) -> Token:
    if known := _KNOWN_TOKENS.get(_RANDOM_MODULE.sub("", text)):
        return known
    if match := _OBJECT_TOKEN.fullmatch(text):
        group, version, kind, patch = match.groups()
        return Token("patch" if patch else "object", (group or "") + version, kind)
    usage = "An object's type is kubernetes:<group>/<version>:<Kind>, with `core` as the group of a Pod or a Service."
    same_name = [known for known in _KNOWN_TOKENS if known.rpartition(":")[2] == text.rpartition(":")[2]]
    remedy = f"Use {same_name[0]}." if same_name else None
    if text.startswith("random:"):
        remedy = f"The supported types of the random provider are {', '.join(RANDOM_INPUTS)}."
    elif not text.startswith("kubernetes:"):
        remedy = remedy or did_you_mean(text, _KNOWN_TOKENS)
    raise KubewrightError(f"the type {text} is not supported", remedy=remedy or usage)
