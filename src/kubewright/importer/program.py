"""Turns the objects that were found into the files of a project. It does no I/O."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module

from msgspec import Struct

from kubewright.codegen.model import Named
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import Phase, is_namespaced, phase_of
from kubewright.graph.values import Manifest, dig
from kubewright.importer import cleanup
from kubewright.importer.found_object import FoundObject
from kubewright.importer.secrets import SecretExtractor, Setting
from kubewright.importer.typed_values import CUSTOM_RESOURCE, TypedValue, TypeMatcher
from kubewright.manifest.serializer import to_inline_yaml, to_yaml
from kubewright.project.secrets import variable_for

_IDENTITY = ("name", "namespace")
_SECRETS_HEADING = """\
# A value that is read from an `object` is lost when that object is deleted. To keep it elsewhere:
#   kubewright config set NAME --env VARIABLE | --file PATH | --sops PATH
secrets:
"""


class Declaration(Struct):
    key: Key
    api_version: str
    fields: TypedValue
    """The object's fields, without metadata.name, and without the namespace if it is the project's."""
    options: dict[str, bool | list[str]]
    """The options that are set, by their YAML names."""

    def to_manifest(self) -> Manifest:
        """Return the whole manifest, with its apiVersion, kind and name."""
        fields = self.fields.plain()
        metadata = {"name": self.key.name} | fields.pop("metadata", {})
        manifest: Manifest = {"apiVersion": self.api_version, "kind": self.key.kind, "metadata": metadata} | fields
        return manifest


class ImportedProgram(Struct):
    namespace: str | None
    declarations: list[Declaration]
    secrets: dict[str, Setting]
    types: TypeMatcher

    def aliases(self, versioned: Callable[[str, str], str]) -> dict[str, str]:
        """Return an import alias for each built-in package in use: its group, plus the version if several are used."""
        types = {declaration.fields.type for declaration in self.declarations} - {CUSTOM_RESOURCE}
        paths = sorted({type_.package for type_ in types if isinstance(type_, Named)})
        parts = {path: path.split("/") for path in paths}
        groups = Counter(group for group, _ in parts.values())
        return {
            path: group if groups[group] == 1 else versioned(group, version) for path, (group, version) in parts.items()
        }


def assemble(found: list[FoundObject], namespace: str | None, warn: Callable[[str], None]) -> ImportedProgram:
    """Build the program. `namespace` is the namespace of objects that name none."""
    namespace = namespace or _most_common_namespace(found)
    by_key: dict[Key, FoundObject] = {}
    for found_object in found:
        key = key_of(found_object.manifest)
        if (namespaced := is_namespaced(*key.group_kind)) is not None:
            key = key._replace(namespace=(key.namespace or namespace or "") if namespaced else "")
        if by_key.setdefault(key, found_object).manifest != found_object.manifest:
            warn(f"{key} was found twice, with different manifests; the first is used")
    types, extractor, declarations = TypeMatcher(), SecretExtractor(by_key), []
    keep_managed_by_label = cleanup.selects_by_managed_by_label([found_object.manifest for found_object in found])
    for key in sorted(by_key, key=_reading_order):
        found_object = by_key[key]
        manifest = extractor.replace_secrets(
            key, cleanup.clean_manifest(found_object, keep_managed_by_label), found_object
        )
        retain = found_object.retain or dig(manifest, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
        metadata = {field: value for field, value in manifest.pop("metadata").items() if field not in _IDENTITY}
        if key.namespace not in ("", namespace):
            metadata = {"namespace": key.namespace} | metadata
        type_fields = {field: manifest.pop(field) for field in ("apiVersion", "kind")}
        fields = types.match_object(type_fields | ({"metadata": metadata} if metadata else {}) | manifest)
        options: dict[str, bool | list[str]] = {
            "protect": found_object.protect,
            "retainOnDelete": retain,
            "ignoreChanges": found_object.ignore_changes,
            "replaceOnChanges": found_object.replace_on_changes,
        }
        options = {name: value for name, value in options.items() if value}
        declarations.append(Declaration(key, type_fields["apiVersion"], fields, options))
    for name, setting in extractor.settings.items():
        if not setting.is_readable:
            where = f"{setting.path} of {setting.key}"
            warn(f"{where} may be secret, so it is left out: set {variable_for(name)} to its value")
    return ImportedProgram(namespace, declarations, extractor.settings, types)


def _most_common_namespace(found: list[FoundObject]) -> str | None:
    """Return the most common namespace, to be the project's.

    Return None if some object relies on the kubeconfig's namespace, because a project namespace would move it.
    """
    counts: Counter[str] = Counter()
    for found_object in found:
        key = key_of(found_object.manifest)
        if (
            "uid" not in found_object.manifest["metadata"]
            and not key.namespace
            and is_namespaced(*key.group_kind) is not False
        ):
            return None
        counts[key.namespace] += 1
    return max(sorted(filter(None, counts)), key=counts.__getitem__, default=None)


def _reading_order(key: Key) -> tuple[object, ...]:
    """Sort objects of the same name together, for readers. The order of a program never affects a run."""
    return phase_of(key) != Phase.SCOPE, key.namespace, key.name, phase_of(key), key.kind, key.group


def project_files(program: ImportedProgram, language: str, name: str, context: str | None) -> dict[str, str]:
    settings = {"name": name, "runtime": language} | ({"namespace": program.namespace} if program.namespace else {})
    file, text = import_module(f"kubewright.importer.languages.{language}").source(program)
    files = {"kubewright.yaml": to_yaml(settings)}
    files[file] = f"{files[file]}\n{text}" if file in files else text
    if stack := (to_yaml({"context": context}) if context else "") + _secrets_section(program):
        files["kubewright.default.yaml"] = stack
    return files


def _secrets_section(program: ImportedProgram) -> str:
    rows = []
    for name, setting in program.secrets.items():
        key = setting.key
        kind = f"{key.kind.lower()}.{key.group}".rstrip(".")
        reference = {"object": f"{kind}/{key.name}", "namespace": key.namespace, "key": setting.path}
        reference = reference if setting.is_readable else {"env": variable_for(name)}
        rows.append(f"  {to_inline_yaml(name)}:\n")
        rows += [f"    {field}: {to_inline_yaml(text)}\n" for field, text in reference.items() if text]
    return _SECRETS_HEADING + "".join(rows) if rows else ""
