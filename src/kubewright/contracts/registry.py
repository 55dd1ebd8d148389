"""The resource types and components that a run can use. The engine is given these, and imports none of them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from kubewright.contracts.cloud import Cloud
from kubewright.contracts.generator import Generator
from kubewright.contracts.provider import Provider, ResourceType
from kubewright.graph.errors import KubewrightError
from kubewright.state.document import Record

if TYPE_CHECKING:
    from kubewright.contracts.component import ComponentType


class Registry(Struct, frozen=True):
    resources: Mapping[str, ResourceType]
    components: Mapping[str, "ComponentType"]

    def provider(self, record: Record) -> Provider[Any]:
        if record.type not in self.resources:
            raise KubewrightError(
                f"state records it with the unknown type {record.type}",
                subject=record.key,
                remedy="Upgrade kubewright.",
            )
        return self.resources[record.type].load()

    @property
    def clouds(self) -> list[Cloud]:
        return list({found.cloud.name: found.cloud for found in self.resources.values() if found.cloud}.values())

    @property
    def cloud_types(self) -> frozenset[str]:
        return frozenset(name for name, found in self.resources.items() if found.cloud)

    def cloud_of(self, type: str) -> Cloud | None:
        return self.resources[type].cloud if type in self.resources else None

    def makes_clusters(self, type: str) -> bool:
        cloud = self.cloud_of(type)
        return cloud is not None and cloud.cluster_type == type

    def takes_manifest(self, type: str) -> bool:
        return type in self.resources and self.resources[type].inputs == "manifest"

    def takes_custom_inputs(self, type: str) -> bool:
        return type in self.resources and self.resources[type].inputs == "custom"

    def is_generated(self, type: str) -> bool:
        return type in self.resources and self.resources[type].is_generated

    def installs_objects(self, type: str) -> bool:
        """Whether such a resource brings objects that are not resources themselves, as a Release does."""
        return self.takes_custom_inputs(type) and not (self.cloud_of(type) or self.is_generated(type))

    def generator(self, type: str) -> Generator[Any]:
        provider = self.resources[type].load()
        assert isinstance(provider, Generator)
        return provider

    def is_marker(self, type: str) -> bool:
        return type in self.resources and self.resources[type].inputs == "marker"
