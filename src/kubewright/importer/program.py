"""From found objects to the files of a project. Pure."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module

from msgspec import Struct

from kubewright.codegen.model import Named
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import Phase, is_namespaced, phase_of
from kubewright.graph.values import Manifest, dig
from kubewright.importer import cleaning
from kubewright.importer.found import Found
from kubewright.importer.hiding import Hider
from kubewright.importer.typed import CUSTOM, Part, Types
from kubewright.manifest.writing import to_inline_yaml, to_yaml

_IDENTITY = ("name", "namespace")
_SECRETS_HEADING = """\
# These values are read from the cluster, and go with their objects. To keep one elsewhere:
#   kubewright config set NAME --env VARIABLE | --file PATH | --sops PATH
secrets:
"""


class Declaration(Struct):
    key: Key
    api_version: str
    fields: Part
    """It has no metadata.name, and no namespace where that is the project's."""
    flags: list[str]
    """The options that are true, by their names in YAML."""

    def named(self) -> Manifest:
        """The whole object."""
        fields = self.fields.plain()
        metadata = {"name": self.key.name} | fields.pop("metadata", {})
        whole: Manifest = {"apiVersion": self.api_version, "kind": self.key.kind, "metadata": metadata} | fields
        return whole


class Program(Struct):
    namespace: str | None
    declarations: list[Declaration]
    secrets: dict[str, tuple[Key, str]]
    types: Types

    def aliases(self, versioned: Callable[[str, str], str]) -> dict[str, str]:
        """A name for each built-in package that is used: its group, with the version where there are several."""
        types = {one.fields.type for one in self.declarations} - {CUSTOM}
        paths = sorted({type_.package for type_ in types if isinstance(type_, Named)})
        parts = {path: path.split("/") for path in paths}
        groups = Counter(group for group, _ in parts.values())
        return {path: group if groups[group] == 1 else versioned(group, v) for path, (group, v) in parts.items()}


def assemble(found: list[Found], namespace: str | None, warn: Callable[[str], None]) -> Program:
    """`namespace` is that of objects which name none."""
    namespace = namespace or _usual_namespace(found)
    by_key: dict[Key, Found] = {}
    for one in found:
        key = key_of(one.manifest)
        if is_namespaced(*key.group_kind) is not None:
            key = key._replace(namespace=(key.namespace or namespace or "") * bool(is_namespaced(*key.group_kind)))
        if by_key.setdefault(key, one).manifest != one.manifest:
            warn(f"{key} was found twice, in different forms; the first is used")
    types, hider, declarations = Types(), Hider(by_key.values()), []
    keep_tool_label = cleaning.selects_by_tool([one.manifest for one in found])
    for key in sorted(by_key, key=_reading_order):
        one = by_key[key]
        manifest = hider.hidden(key, cleaning.cleaned(one, keep_tool_label), one.secrets)
        retain = one.retain or dig(manifest, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
        metadata = {field: value for field, value in manifest.pop("metadata").items() if field not in _IDENTITY}
        if key.namespace not in ("", namespace):
            metadata = {"namespace": key.namespace} | metadata
        head = {field: manifest.pop(field) for field in ("apiVersion", "kind")}
        fields = types.of_object(head | ({"metadata": metadata} if metadata else {}) | manifest)
        flags = ["protect"] * one.protect + ["retainOnDelete"] * retain
        declarations.append(Declaration(key, head["apiVersion"], fields, flags))
    return Program(namespace, declarations, hider.places, types)


def _usual_namespace(found: list[Found]) -> str | None:
    """None if some object is left to the kubeconfig's namespace, since the project's would move it."""
    counts: Counter[str] = Counter()
    for one in found:
        key = key_of(one.manifest)
        if "uid" not in one.manifest["metadata"] and not key.namespace and is_namespaced(*key.group_kind) is not False:
            return None
        counts[key.namespace] += 1
    return max(sorted(filter(None, counts)), key=counts.__getitem__, default=None)


def _reading_order(key: Key) -> tuple[object, ...]:
    """Objects of one name stand together. The order of a program never matters to a run."""
    return phase_of(key) != Phase.SCOPE, key.namespace, key.name, phase_of(key), key.kind, key.group


def project_files(program: Program, language: str, name: str, context: str | None) -> dict[str, str]:
    settings = {"name": name, "runtime": language} | ({"namespace": program.namespace} if program.namespace else {})
    file, text = import_module(f"kubewright.importer.languages.{language}").source(program)
    files = {"kubewright.yaml": to_yaml(settings)}
    files[file] = f"{files[file]}\n{text}" if file in files else text
    if stack := (to_yaml({"context": context}) if context else "") + _secrets_section(program):
        files["kubewright.default.yaml"] = stack
    return files


def _secrets_section(program: Program) -> str:
    rows = []
    for name, (key, path) in program.secrets.items():
        kind = f"{key.kind.lower()}.{key.group}".rstrip(".")
        place = {"object": f"{kind}/{key.name}", "namespace": key.namespace, "key": path}
        rows.append(f"  {to_inline_yaml(name)}:\n")
        rows += [f"    {field}: {to_inline_yaml(text)}\n" for field, text in place.items() if text]
    return _SECRETS_HEADING + "".join(rows) if rows else ""
