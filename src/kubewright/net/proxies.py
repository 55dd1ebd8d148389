"""Which proxy a request goes through. The variables mean what they mean to kubectl and other Go programs."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.net.urls import ascii_host, authority, host_and_port, is_loopback


class Proxy(Struct, frozen=True):
    url: SplitResult
    setting: str
    """The variable or kubeconfig field that chose it."""

    def __repr__(self) -> str:
        return f"the proxy {self.url.scheme}://{authority(self.url)} (from {self.setting})"


def parse_proxy(address: str, setting: str) -> Proxy:
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        host_and_port(url)
    except ValueError:
        # The address is not quoted, because it may hold a password.
        raise KubewrightError(
            f"{setting} is not the address of a proxy",
            remedy="Use http://, https:// or socks5://[USER:PASSWORD@]HOST:PORT, and URL-encode the password.",
        ) from None
    return Proxy(url, setting)


def proxy_from_environment(url: SplitResult, environment: Mapping[str, str]) -> Proxy | None:
    """The upper-case variable wins over the lower-case one. ALL_PROXY is ignored, and loopback is never proxied."""

    def first_set(name: str) -> str | None:
        return next((spelling for spelling in (name.upper(), name) if environment.get(spelling)), None)

    host, port = host_and_port(url)
    variable, exclusions = first_set(f"{url.scheme}_proxy"), first_set("no_proxy")
    if variable is None or is_loopback(host):
        return None
    entries = environment[exclusions].lower().split(",") if exclusions else []
    if any(_excludes(entry.strip(), host, port) for entry in entries):
        return None
    return parse_proxy(environment[variable], variable)


def _excludes(entry: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY matches. Names are never resolved, so they do not match addresses."""
    if entry == "*":
        return True
    address = _address(host)
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ip_network(entry, strict=False)
        return False
    entry_host, entry_port = _split_port(entry)
    if not entry_host or entry_port not in ("", str(port)):
        return False
    if address is not None:
        return address == _address(entry_host)
    if entry_host.startswith((".", "*.")):
        return host.endswith("." + ascii_host(entry_host.partition(".")[2]))
    return f".{host}".endswith("." + ascii_host(entry_host))


def _split_port(entry: str) -> tuple[str, str]:
    """An IPv6 address has a port only when it is in brackets."""
    if entry.startswith("[") and "]:" in entry:
        host, _, port = entry[1:].partition("]:")
    elif entry.count(":") == 1:
        host, _, port = entry.partition(":")
    else:
        host, port = entry, ""
    return host, port


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
