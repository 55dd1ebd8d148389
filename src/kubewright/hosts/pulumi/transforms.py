"""Calling back the transforms of a running program."""

import asyncio
from collections.abc import Hashable
from typing import Any

import grpc
import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.nodes import Options, Transform
from kubewright.graph.values import Manifest, Value
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.names import child_name, token_of
from kubewright.hosts.pulumi.resources import with_settings
from kubewright.hosts.pulumi.values import Decoder, encode
from kubewright.tools.tasks import gather_all

LARGEST_MESSAGE = [(f"grpc.max_{way}_message_length", 400 * 2**20) for way in ("send", "receive")]


class Callbacks:
    def __init__(self, *, has_cluster: bool) -> None:
        self._has_cluster = has_cluster
        self._channels: dict[str, grpc.aio.Channel] = {}
        self.stack_transforms: list[Message] = []
        """These apply to every resource, after its own and its ancestors'."""

    async def apply(self, transforms: list[Message], resource: Message) -> None:
        """Change the `Transform` message in place."""
        for callback in transforms:
            if callback.target not in self._channels:
                options = [*LARGEST_MESSAGE, ("grpc.enable_http_proxy", 0)]
                self._channels[callback.target] = grpc.aio.insecure_channel(callback.target, options)
            invoke: Any = self._channels[callback.target].unary_unary("/pulumirpc.Callbacks/Invoke")
            call = TYPES["Call"](token=callback.token, request=resource.SerializeToString())
            try:
                answer = TYPES["Called"].FromString(await invoke(call.SerializeToString()))
            except grpc.aio.AioRpcError as error:
                raise KubewrightError(f"a transform failed: {error.details()}") from None
            result = TYPES["Transformed"].FromString(answer.response)
            for part in ("properties", "options"):
                if result.HasField(part):
                    getattr(resource, part).CopyFrom(getattr(result, part))

    async def close(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels.values()))

    async def for_children(
        self, transforms: list[Message], children: list[Manifest], parent: str, prefix: str, decoder: Decoder
    ) -> Transform:
        """The program is asked beforehand, because the plan is made once it has ended."""
        results = {self._fingerprint(manifest): _child(manifest, parent, prefix) for manifest in children}
        await gather_all(self.apply(transforms, child) for child in results.values())

        def transform(manifest: Manifest, options: Options) -> tuple[Value, Options]:
            if (result := results.get(self._fingerprint(manifest))) is None:
                raise KubewrightError(
                    f"{key_of(manifest)} differs from one reading to the next, so it cannot be transformed",
                    remedy="Take out of its files or post-renderer what changes each time.",
                )
            return decoder.properties(result.properties), with_settings(options, result.options)

        return transform

    def _fingerprint(self, manifest: Manifest) -> Hashable:
        """With no cluster there is no vault, so a chart's random values differ with each reading."""
        return msgspec.json.encode(manifest, order="sorted") if self._has_cluster else key_of(manifest)


def _child(manifest: Manifest, parent: str, prefix: str) -> Message:
    key = key_of(manifest)
    return TYPES["Transform"](
        type=token_of(manifest["apiVersion"], key.kind),
        name=child_name(prefix, key),
        custom=True,
        parent=parent,
        properties=encode(manifest),
        options={},
    )
