"""Writes a program in YAML."""

import re

from kubewright.codegen.identifiers import NameAllocator
from kubewright.graph.values import Json, SecretConfig, Value
from kubewright.importer.program import Declaration, ImportedProgram
from kubewright.manifest.serializer import to_yaml

_CUSTOM = "kubernetes:apiextensions.k8s.io:CustomResource"
_SPECIAL_DOLLAR = re.compile(r"\$(?=[${])")
_FUNCTION = re.compile(r"(?<=fn)(?=::)", re.IGNORECASE)
_NOTHING = "nothing"
"""An empty variable, which keeps a key such as `fn::join` from being read as a function."""


def source(program: ImportedProgram) -> tuple[str, str]:
    keys, resources = NameAllocator(), []
    for declaration in program.declarations:
        key = keys.claim(re.sub("[^a-zA-Z0-9]+", "-", f"{declaration.key.name}-{declaration.key.kind.lower()}"))
        resources.append(to_yaml({"resources": {key: _resource(declaration)}}).removeprefix("resources:\n"))
    text = "resources:\n" + "\n".join(resources)
    return "kubewright.yaml", f'variables:\n  {_NOTHING}: ""\n\n{text}' if f"${{{_NOTHING}}}" in text else text


def _resource(declaration: Declaration) -> Json:
    properties, type_ = declaration.to_manifest(), _CUSTOM
    if re.fullmatch("[A-Z][A-Za-z0-9]*(?<!Patch)(?<!List)", declaration.key.kind):
        version = properties.pop("apiVersion")
        type_ = f"kubernetes:{'' if '/' in version else 'core/'}{version}:{properties.pop('kind')}"
    options = {"options": declaration.options} if declaration.options else {}
    return {"type": type_, "properties": _escaped(properties)} | options


def _escaped(value: Value) -> Json:
    if isinstance(value, dict):
        return {_FUNCTION.sub(f"${{{_NOTHING}}}", _escaped(name)): _escaped(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    if isinstance(value, SecretConfig):
        return f"${{{value.name}}}"
    return _SPECIAL_DOLLAR.sub("$$", value) if isinstance(value, str) else value
