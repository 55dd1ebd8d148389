"""Noticing that a post-renderer has changed, though its command and the chart have not.

A fresh render may hold random values. So the vault keeps one input of the post-renderer, and Helm's record keeps a
digest of the output: if the same input now gives another output, the post-renderer has changed.
"""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Protocol

import msgspec
from msgspec import Struct

from kubewright.contracts.view import PlanView
from kubewright.graph.diff import differences
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.helm.objects import Rendered
from kubewright.helm.records import POST_RENDERED_LABEL
from kubewright.helm.template import post_render
from kubewright.state import digests
from kubewright.state.vault import Vault

if TYPE_CHECKING:
    from kubewright.providers.helm.release.plan import Upgrade


class Sample(Struct, frozen=True):
    fingerprint: str
    """Of the release's inputs."""
    objects: list[Rendered]
    output_digest: str


class RenderAgain(Protocol):
    def __call__(self, *, upgrade: bool) -> Awaitable[list[Rendered]]: ...


def vault_entry(release: Key) -> str:
    return f"post-renderer input {release.namespace}/{release.name}"


def output_digest(vault: Vault, objects: list[Rendered]) -> str:
    return digests.digest(vault, [item.manifest for item in objects if item.role == "resource"])


async def renders_as_before(view: PlanView, release: Key, upgrade: "Upgrade", render: RenderAgain) -> bool:
    assert upgrade.last
    vault, renderer, last = view.cluster(release).vault, upgrade.inputs.renderer, upgrade.last
    sample = msgspec.convert(vault.get(vault_entry(release)), Sample | None)
    if sample and sample.output_digest == last.labels.get(POST_RENDERED_LABEL):
        return output_digest(vault, await post_render(sample.objects, renderer, view.directory)) == sample.output_digest

    def by_key(objects: list[Rendered]) -> dict[Key, Manifest]:
        return {item.key(release.namespace): item.manifest for item in objects if item.role == "resource"}

    async def fresh() -> dict[Key, Manifest]:
        return by_key(await post_render(await render(upgrade=last.number > 1), renderer, view.directory))

    # With no sample, compare with what Helm deployed, apart from the fields that differ between any two renders.
    first, second = await asyncio.gather(fresh(), fresh())
    random_fields = {field.path for field in differences(first, second)}
    return all(field.path in random_fields for field in differences(by_key(last.objects()), first))
