"""The gRPC services that a program calls. Nothing authenticates a caller, so only this user can reach their socket."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import grpc

from kubewright.contracts.dialogue import Engine
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.events import Notice
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.monitor import Monitor
from kubewright.hosts.pulumi.transforms import LARGEST_MESSAGE

Handler = Callable[[Message], Awaitable[Message]]

_FEATURES = ("secrets", "resourceReferences", "aliasSpecs", "transforms", "deletedWith")
_INFO, _WARNING, _ERROR = 1, 2, 3
_SERVER_OPTIONS = {
    # A large program sends thousands of calls at once, and gRPC would cancel those past the first thousand.
    "grpc.server.max_pending_requests": 2**30,
    "grpc.server.max_pending_requests_hard_limit": 2**30,
    "grpc.server_max_unrequested_time_in_server": 3600,
    # Node answers nothing while it compiles TypeScript, and gRPC would hang up on it after a minute.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.settings_timeout": 2**30,
    "grpc.http2.ping_timeout_ms": 2**30,
}


class Server:
    def __init__(self, monitor: Monitor, engine: Engine, source_of: Callable[[Message], Source | None]) -> None:
        self._monitor, self._engine, self._source_of = monitor, engine, source_of
        self.refusal: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Fails with the first call that cannot be answered. The program's own report of that would only be noise."""
        self.logged_errors: list[str] = []

    @asynccontextmanager
    async def listening(self, socket: Path, *, needs_tcp: bool) -> AsyncIterator[str]:
        """Yield the address."""
        monitor, address = self._monitor, f"unix://{socket}"
        services: dict[str, dict[str, tuple[str, Handler]]] = {
            "pulumirpc.ResourceMonitor": {
                "SupportsFeature": ("Feature", self._supports),
                "RegisterResource": ("Registration", monitor.register),
                "RegisterResourceOutputs": ("Outputs", monitor.register_outputs),
                "ReadResource": ("Read", monitor.queries.read),
                "Invoke": ("Invoke", monitor.queries.invoke),
                "RegisterStackTransform": ("Callback", self._add_transform),
                "SignalAndWaitForShutdown": ("Empty", _acknowledge),
            },
            "pulumirpc.Engine": {
                "Log": ("Log", self._log),
                "SetRootResource": ("Urn", _acknowledge),
                "GetRootResource": ("Empty", self._root),
                "RequirePulumiVersion": ("Empty", _acknowledge),
            },
        }
        handlers = [
            grpc.method_handlers_generic_handler(
                service, {name: self._method(*method) for name, method in methods.items()}
            )
            for service, methods in services.items()
        ]
        server = grpc.aio.server(handlers=handlers, options=[*LARGEST_MESSAGE, *_SERVER_OPTIONS.items()])
        server.add_insecure_port(address)
        await server.start()
        try:
            if needs_tcp:
                from kubewright.hosts.pulumi.tcp_proxy import tcp_proxy_to

                async with tcp_proxy_to(socket) as port:
                    yield port
            else:
                yield address
        finally:
            await server.stop(None)
            await monitor.callbacks.close()

    def _method(self, request_type: str, handler: Handler) -> "grpc.RpcMethodHandler[Message, Message]":
        async def answer(request: Message, _: object) -> Message:
            try:
                return await handler(request)
            except Exception as error:
                if not self.refusal.done():
                    self.refusal.set_exception(self._with_source(error, request))
            return await asyncio.Future()  # No answer is needed, as the host now ends the program.

        return grpc.unary_unary_rpc_method_handler(
            answer, TYPES[request_type].FromString, lambda response: response.SerializeToString()
        )

    def _with_source(self, error: Exception, request: Message) -> Exception:
        if not isinstance(error, KubewrightError) or not hasattr(request, "position"):
            return error
        return error.about(getattr(request, "name", None) or request.token, self._source_of(request))

    async def _supports(self, request: Message) -> Message:
        return TYPES["Support"](has_support=request.id in _FEATURES)

    async def _add_transform(self, request: Message) -> Message:
        self._monitor.callbacks.stack_transforms.append(request)
        return TYPES["Empty"]()

    async def _root(self, _: Message) -> Message:
        return TYPES["Urn"](urn=self._monitor.root)

    async def _log(self, request: Message) -> Message:
        if request.severity == _ERROR:
            self.logged_errors.append(request.message.strip())
        elif request.severity in (_INFO, _WARNING):
            self._engine.emit(Notice(request.message.strip(), warning=request.severity == _WARNING))
        return TYPES["Empty"]()


async def _acknowledge(_: Message) -> Message:
    return TYPES["Empty"]()
