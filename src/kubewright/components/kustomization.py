"""Which files decide what a kustomization builds.

The fields are those of kustomize 5's `types.Kustomization`. One that is not listed here, such as `transformers`, may
lead to files in ways that we do not follow, and so may a remote address. Such a kustomization is built in every run.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_yaml

_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MARKS_OF_AN_ADDRESS = (":", "@", "github.com")
_FIELDS_WITHOUT_FILES = {
    *("apiVersion", "kind", "metadata", "namespace", "namePrefix", "nameSuffix", "images", "replicas", "vars"),
    *("labels", "commonLabels", "commonAnnotations", "generatorOptions", "sortOptions"),
}


class _Unknowable(Exception):
    pass


class _Generator(Struct, forbid_unknown_fields=True):
    files: list[str] = []
    envs: list[str] = []
    env: str = ""
    name: Json = None
    namespace: Json = None
    behavior: Json = None
    literals: Json = None
    options: Json = None
    type: Json = None


class _Edit(Struct, forbid_unknown_fields=True, rename="camel"):
    """A patch or a replacement."""

    path: str = ""
    patch: Json = None
    target: Json = None
    options: Json = None
    source: Json = None
    source_value: Json = None
    targets: Json = None


class _Kustomization(Struct, forbid_unknown_fields=True, rename="camel"):
    resources: list[str] = []
    bases: list[str] = []
    components: list[str] = []
    crds: list[str] = []
    configurations: list[str] = []
    config_map_generator: list[_Generator] = []
    secret_generator: list[_Generator] = []
    patches: list[_Edit] = []
    patches_json6902: list[_Edit] = []
    patches_strategic_merge: list[str] = []
    replacements: list[_Edit] = []

    def paths(self) -> Iterator[str]:
        yield from (*self.resources, *self.bases, *self.components, *self.crds, *self.configurations)
        for generator in (*self.config_map_generator, *self.secret_generator):
            yield from (source.rpartition("=")[2] for source in generator.files)
            yield from filter(None, [*generator.envs, generator.env])
        yield from (edit.path for edit in (*self.patches, *self.patches_json6902, *self.replacements) if edit.path)
        yield from (patch for patch in self.patches_strategic_merge if "\n" not in patch)


def fingerprint(folder: Path) -> bytes | None:
    """A digest of every file that `kustomize build` reads for this folder. None if those cannot be known."""
    try:
        return _of_folder(folder.resolve(), ())
    except (_Unknowable, KubewrightError, OSError, ValueError, msgspec.ValidationError):
        return None


def _of_folder(folder: Path, parents: tuple[Path, ...]) -> bytes:
    found = [folder / name for name in _FILE_NAMES if (folder / name).exists()]
    if len(found) != 1 or folder in parents:
        raise _Unknowable
    text = found[0].read_bytes()
    fields = msgspec.convert(read_yaml(text, str(found[0])), dict[str, Json])
    given = {name: value for name, value in fields.items() if name not in _FIELDS_WITHOUT_FILES and value is not None}
    digests = [sha256(text).digest()]
    for name in msgspec.convert(given, _Kustomization).paths():
        path = Path(os.path.normpath(folder / name))  # Like kustomize, resolve `..` before links.
        if any(mark in name.lower() for mark in _MARKS_OF_AN_ADDRESS) or not (path.is_file() or path.is_dir()):
            raise _Unknowable
        digests.append(
            _of_folder(path.resolve(), (*parents, folder)) if path.is_dir() else sha256(path.read_bytes()).digest()
        )
    return sha256(b"".join(digests)).digest()
