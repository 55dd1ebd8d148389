"""A program in YAML."""

import re

from kubewright.codegen.naming import Scope
from kubewright.graph.values import Json, SecretConfig, Value
from kubewright.importer.program import Declaration, Program
from kubewright.manifest.writing import to_yaml

_CUSTOM = "kubernetes:apiextensions.k8s.io:CustomResource"
_SPECIAL_DOLLAR = re.compile(r"\$(?=[${])")
_FUNCTION = re.compile(r"(?<=fn)(?=::)", re.IGNORECASE)
_NOTHING = "nothing"
"""An empty variable, which keeps a key such as `fn::join` from being read as a function."""


def source(program: Program) -> tuple[str, str]:
    keys, resources = Scope(), []
    for one in program.declarations:
        key = keys.claim(re.sub("[^a-zA-Z0-9]+", "-", f"{one.key.name}-{one.key.kind.lower()}"))
        resources.append(to_yaml({"resources": {key: _resource(one)}}).removeprefix("resources:\n"))
    text = "resources:\n" + "\n".join(resources)
    return "kubewright.yaml", f'variables:\n  {_NOTHING}: ""\n\n{text}' if f"${{{_NOTHING}}}" in text else text


def _resource(one: Declaration) -> Json:
    properties, type_ = one.named(), _CUSTOM
    if re.fullmatch("[A-Z][A-Za-z0-9]*(?<!Patch)(?<!List)", one.key.kind):
        version = properties.pop("apiVersion")
        type_ = f"kubernetes:{'' if '/' in version else 'core/'}{version}:{properties.pop('kind')}"
    options = {"options": dict.fromkeys(one.flags, True)} if one.flags else {}
    return {"type": type_, "properties": _escaped(properties)} | options


def _escaped(value: Value) -> Json:
    if isinstance(value, dict):
        return {_FUNCTION.sub(f"${{{_NOTHING}}}", _escaped(name)): _escaped(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    if isinstance(value, SecretConfig):
        return f"${{{value.name}}}"
    return _SPECIAL_DOLLAR.sub("$$", value) if isinstance(value, str) else value
