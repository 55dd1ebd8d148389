"""A chart's objects, as Helm prints them."""

import re
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CRD
from kubewright.graph.secrets import Shape, strings_in
from kubewright.graph.values import Manifest, dig
from kubewright.helm.hooks import HOOK
from kubewright.manifest.documents import read_manifests, read_yaml
from kubewright.manifest.serializer import to_yaml

_IN_CRDS_FOLDER = re.compile(r"[^/]+(/charts/[^/]+)*/crds/")


class Rendered(Struct, array_like=True):
    manifest: Manifest
    source: str
    role: Literal["crd", "hook", "resource"] = "resource"
    """`crd` is for what comes from a `crds/` folder."""
    secret: list[Shape] = []
    """The fields that depend on a secret input, a generated value or a Secret that `lookup` read."""
    text_digest: str = ""
    """Only for a CRD that is just as Helm printed it."""

    def key(self, namespace: str) -> Key:
        """Tell a chart's objects apart. Even one that has no namespace gets the release's."""
        key = key_of(self.manifest)
        return key._replace(namespace=key.namespace or namespace)


ParsedCrds = dict[str, Manifest]
"""By the digest of their text. They may be megabytes, and seldom change from one render to the next."""


def parsed_crds(objects: Iterable[Rendered]) -> ParsedCrds:
    return {rendered.text_digest: rendered.manifest for rendered in objects if rendered.text_digest}


def parse(output: str, parsed: ParsedCrds | None = None) -> list[Rendered]:
    """A CRD among `parsed` is not parsed again, and the others are added to it."""
    # A chart's own files may hold such comments too, of the chart that they were copied from.
    root = re.search(r"^---\n# Source: ([^/\n]*/)", output, re.MULTILINE)
    first, *rest = re.split(rf"^---\n# Source: ({re.escape(root[1]) if root else ''}.*)\n", output, flags=re.MULTILINE)
    objects, crds = [], set()
    for source, text in zip(["the chart", *rest[::2]], [first, *rest[1::2]], strict=True):
        manifests, digest = _read(text, f"{source} (as rendered)", {} if parsed is None else parsed)
        for manifest in manifests:
            if not _IN_CRDS_FOLDER.match(source):
                is_hook = dig(manifest, "metadata", "annotations", HOOK) is not None
                objects.append(Rendered(manifest, source, "hook" if is_hook else "resource", text_digest=digest))
            elif (key := key_of(manifest)) not in crds:  # Subcharts may bring the same one.
                crds.add(key)
                objects.append(Rendered(manifest, source, "crd", text_digest=digest))
    return objects


def _read(text: str, origin: str, parsed: ParsedCrds) -> tuple[list[Manifest], str]:
    """The manifests of one file, and the digest of its text if it is one CRD."""
    digest = sha256(text.encode()).hexdigest()
    if digest not in parsed:
        manifests = [document.manifest for document in read_manifests(_with_hook_name(text, origin), origin)]
        if [key_of(manifest).group_kind for manifest in manifests] != [CRD]:
            return manifests, ""
        parsed[digest] = manifests[0]
    return [parsed[digest]], digest


def unparse(objects: Iterable[Rendered]) -> str:
    return "".join(f"---\n# Source: {rendered.source}\n{to_yaml(rendered.manifest)}" for rendered in objects)


def _with_hook_name(text: str, origin: str) -> str:
    """A hook with only a generateName gets a name that a later run can find."""
    if "generateName" not in text or HOOK not in text:
        return text
    manifest = read_yaml(text, origin)
    if (prefix := dig(manifest, "metadata", "generateName")) and not dig(manifest, "metadata", "name"):
        manifest["metadata"]["name"] = f"{prefix}hook"
    return to_yaml(manifest)


def without_repeats(objects: list[Rendered], namespace: str) -> list[Rendered]:
    """Helm applies an object as often as it is rendered, so its last form counts. Hooks may repeat for other events."""
    last = {rendered.key(namespace): rendered for rendered in objects if rendered.role == "resource"}
    return [
        rendered for rendered in objects if rendered.role != "resource" or last[rendered.key(namespace)] is rendered
    ]


def is_configuration(manifest: Manifest) -> bool:
    return manifest["apiVersion"] == "v1" and manifest["kind"] in ("Secret", "ConfigMap")


def stored_data(manifest: Manifest) -> dict[str, str]:
    """The `data` of a Secret or ConfigMap once it is applied."""
    data = {shape[0]: text for shape, text in strings_in(manifest.get("data")) if shape}
    plain = {shape[0]: text for shape, text in strings_in(manifest.get("stringData")) if shape}
    return data | {name: b64encode(text.encode(errors="replace")).decode() for name, text in plain.items()}
