"""The parts of a URL that a connection needs. Pure."""

from base64 import b64encode
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote_to_bytes

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def host_and_port(url: SplitResult) -> tuple[str, int]:
    """Raises ValueError if the URL has no valid host or port."""
    if not url.hostname or url.scheme not in _DEFAULT_PORTS:
        raise ValueError("the URL is not valid")
    return ascii_host(url.hostname), url.port or _DEFAULT_PORTS[url.scheme]


def ascii_host(host: str) -> str:
    return host if host.isascii() else host.encode("idna").decode()


def authority(url: SplitResult) -> str:
    """The host and port as the URL spells them, without its credentials."""
    return url.netloc.rpartition("@")[2]


def basic_authorization(url: SplitResult) -> str:
    """The header value for the URL's user and password, or an empty string if it has none."""
    if url.username is None:
        return ""
    return "Basic " + b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
