"""Gathers objects from all the sources that the user named."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, Source
from kubewright.importer import pulumi, terraform
from kubewright.importer.cluster import ClusterReader
from kubewright.importer.found_object import FoundObject
from kubewright.importer.origins import is_auto_created_in_export
from kubewright.manifest.parser import decode_text
from kubewright.manifest.sources import describe_location, load_manifests, read_location

T = TypeVar("T")


class Sources(Struct):
    objects: tuple[str, ...] = ()
    selector: str | None = None
    files: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    pulumi: str | None = None
    terraform: str | None = None

    @property
    def has_file_or_release(self) -> bool:
        """Whether a file or a release says what to import."""
        return bool(self.files or self.releases or self.pulumi or self.terraform)


async def gather(sources: Sources, cluster: ClusterReader) -> list[FoundObject]:
    """Gather the objects to import. If no source is named, import the whole namespace."""
    documents = load_manifests(sources.files, Path()) if sources.files else []
    found = [
        FoundObject(document.manifest) for document in documents if not is_auto_created_in_export(document.manifest)
    ]
    try:
        if sources.pulumi:
            found += await pulumi.find(read_pulumi_export(sources.pulumi), cluster)
        if sources.terraform:
            found += await terraform.find(
                _read(sources.terraform, terraform.TerraformState, "terraform state pull"), cluster
            )
        for name in sources.releases:
            found += await cluster.release(name, cluster.namespace)
        if sources.objects:
            found += await cluster.named(sources.objects, sources.selector)
        elif not sources.has_file_or_release:
            found += await cluster.everything(sources.selector)
        await cluster.add_schemas(found)
    finally:
        await cluster.close()
    if not found:
        raise KubewrightError("there is nothing to import", remedy="Check the namespace, the selector and the context.")
    return found


def read_pulumi_export(location: str) -> pulumi.StackExport:
    return _read(location, pulumi.StackExport, "pulumi stack export")


def _read(location: str, type_: type[T], command: str) -> T:
    origin = describe_location(location)
    try:
        return msgspec.json.decode(decode_text(read_location(location, Path()), origin), type=type_)
    except (msgspec.DecodeError, RecursionError) as error:
        raise KubewrightError(f"it is not the output of `{command}`: {error}", source=Source(origin)) from None
