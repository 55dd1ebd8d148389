"""TLS by OpenSSL, for kubeconfigs that kubectl accepts and the HTTP library's own TLS does not.

That cannot verify another name than it dials, and refuses version 1 client certificates, a server certificate that
is its own authority and, on macOS, a long-lived one. So the library speaks plain HTTP to this relay on loopback.
"""

import asyncio
import hmac
import secrets
import socket
import ssl
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from kubewright.kube.config import Connection

_KEY_HEADER = "Kubewright-Bridge"


class Bridge:
    NOT_CONNECTED = 599
    """The status with which it says why it could not connect."""

    def __init__(self, connection: Connection, identity: bytes | None, connect_timeout: float) -> None:
        self._connection, self._connect_timeout = connection, connect_timeout
        self._server = urlsplit(connection.server)
        self._tls = _tls_context(connection, identity)
        # Other users of this machine can connect too, and must not get to use the client certificate.
        self._key = secrets.token_hex(16)
        self.headers = [(_KEY_HEADER, self._key), ("Host", self._server.netloc)]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}{self._server.path}"
        self._serving = asyncio.create_task(self._serve())

    async def close(self) -> None:
        self._serving.cancel()
        await asyncio.wait([self._serving])
        self._listener.close()

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as relays:
            while True:
                accepted, _ = await asyncio.get_running_loop().sock_accept(self._listener)
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relays.create_task(self._relay(*await asyncio.open_connection(sock=accepted)))

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            key = head.partition(f"\r\n{_KEY_HEADER}: ".encode())[2].partition(b"\r\n")[0]
            if not hmac.compare_digest(key, self._key.encode()):
                return
            try:
                far_reader, far_writer = await asyncio.wait_for(self._dial(), self._connect_timeout)
            except Exception as error:  # The proxy library's errors share no narrower base.
                writer.write(f"HTTP/1.0 {self.NOT_CONNECTED} \r\n\r\n{str(error) or 'timed out'}".encode())
                return
            far_writer.write(head)
            await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))
        except (OSError, EOFError, asyncio.LimitOverrunError):
            pass
        finally:
            writer.close()

    async def _dial(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        host, port = self._server.hostname or "", self._server.port or 443
        name = self._connection.tls_server_name or host
        proxy = self._connection.proxy_url
        if not (proxy or self._connection.is_local or proxy_bypass(host)):
            proxy = getproxies().get("https", "")
        if not proxy:
            return await asyncio.open_connection(host, port, ssl=self._tls, server_hostname=name)
        from python_socks.async_.asyncio import Proxy

        tunnel = await Proxy.from_url(proxy, rdns=True).connect(host, port)
        return await asyncio.open_connection(sock=tunnel, ssl=self._tls, server_hostname=name)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while chunk := await reader.read(1 << 18):
                writer.write(chunk)
                await writer.drain()
    finally:
        writer.close()


def _tls_context(connection: Connection, identity: bytes | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=connection.ca.decode("ascii", "ignore") if connection.ca else None)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The authorities of older EKS and MicroK8s clusters fail it.
    if connection.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if identity:
        with tempfile.TemporaryDirectory() as private:  # OpenSSL takes a key only from a file.
            (file := Path(private, "identity.pem")).write_bytes(identity)
            context.load_cert_chain(file, password="")
    return context
