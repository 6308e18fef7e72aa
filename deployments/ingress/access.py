"""Who is asking, and whether they may."""

import fnmatch
import hashlib
import hmac
import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import HTTPConnection

from ...client import Credentials, ServiceError
from ...client.protocol import TOKEN_PREFIX
from ..settings import Settings

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_FORWARDING_HEADERS = ("x-forwarded-for", "forwarded", "x-real-ip")


def new_credentials() -> Credentials:
    """A new session's id and token. The id is a hash of the token, so no token is stored."""
    token = secrets.token_urlsafe(32)
    return Credentials(id=_session_id(token), token=token)


def require_token(connection: HTTPConnection, session_id: str) -> None:
    """Raise `unauthorized` unless the request carries the session's token."""
    token = _bearer(connection)
    if not (token and hmac.compare_digest(session_id.encode(), _session_id(token).encode())):
        raise ServiceError("unauthorized", "Give this session's token: `Authorization: Bearer …`.")


def require_api_key(connection: HTTPConnection, settings: Settings) -> None:
    """Raise `unauthorized` if the server has an API key and the request does not carry it."""
    if settings.api_key and not _is_key(connection.headers.get("x-api-key", ""), settings.api_key):
        raise ServiceError("unauthorized", "This server needs its API key, as `X-API-Key`.")


def is_operator(connection: HTTPConnection, settings: Settings) -> bool:
    """Whether the request's bearer token is the admin key."""
    return _is_key(_bearer(connection), settings.admin_key)


def may_monitor(connection: HTTPConnection, settings: Settings) -> bool:
    """Whether the request may see metrics and counts of sessions.

    Either key opens them. Without an API key, so does coming straight from a private address.
    """
    given = _bearer(connection) or connection.headers.get("x-api-key", "")
    if _is_key(given, settings.api_key) or _is_key(given, settings.admin_key):
        return True
    peer = _direct_peer(connection)
    return settings.api_key is None and peer is not None and not peer.is_global


def require_allowed_site(connection: HTTPConnection, settings: Settings) -> None:
    """Raise `forbidden_host` or `forbidden_origin` for a request that another site's page may send.

    A page can point its own name at this server (DNS rebinding), and then has the server's origin.
    So a name must be one of ours. An IP address cannot be rebound, and always passes.
    """
    host, origin = (connection.headers.get(name, "").lower() for name in ("host", "origin"))
    name, patterns = _hostname(f"//{host}"), settings.allowed_hosts
    if not _is_loopback(settings.host):
        machine = socket.gethostname().lower()
        patterns = [*patterns, settings.host.lower(), machine, f"{machine.partition('.')[0]}.local"]
    is_ours = _is_loopback(name) or any(fnmatch.fnmatchcase(name, each) for each in patterns)
    if host and not (is_ours or _parse_address(name)):
        message = f"{name or host:.80} is not among this server's allowed_hosts."
        raise ServiceError("forbidden_host", message)
    is_own_page = origin.partition("://")[2] == host != ""
    if origin and not (is_own_page or {origin, "*"} & set(settings.allowed_origins)):
        message = "This page's origin is not among the server's allowed_origins."
        raise ServiceError("forbidden_origin", message)


def client_of(connection: HTTPConnection, settings: Settings) -> str:
    """A short name for the client's address, or "" for a program or a page of this machine.

    `X-Forwarded-For` is believed as far back as trusted proxies, and then `trusted_hops` more,
    wrote it.
    """
    headers, peer = connection.headers, _direct_peer(connection)
    sites = f"//{headers.get('host', 'localhost')}", headers.get("origin", "//localhost")
    if peer and peer.is_loopback and all(_is_loopback(_hostname(site)) for site in sites):
        return ""
    address = _parse_address(connection.client.host if connection.client else "")
    hops = ",".join(headers.getlist("x-forwarded-for")).split(",")
    has_proxy, further = False, settings.trusted_hops
    while hops and address:
        if any(address in network for network in settings.trusted_proxies):
            has_proxy = True
        elif has_proxy and further:
            further -= 1
        else:
            break
        if (earlier := _parse_address(hops.pop())) is None:
            break
        address = earlier
    # One household or server has a whole IPv6 /64.
    return hashlib.sha256(address.packed[:8] if address else b"").hexdigest()[:16]


def _session_id(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:32]


def _is_key(given: str, key: SecretStr | None) -> bool:
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())


def _bearer(connection: HTTPConnection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    offered = connection.scope.get("subprotocols", [])
    return next((p.removeprefix(TOKEN_PREFIX) for p in offered if p.startswith(TOKEN_PREFIX)), "")


def _direct_peer(connection: HTTPConnection) -> _Address | None:
    """The address that connected, unless it says that it forwards for another."""
    if connection.client is None or any(name in connection.headers for name in _FORWARDING_HEADERS):
        return None
    return _parse_address(connection.client.host)


def _hostname(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    address = _parse_address(name)
    return address.is_loopback if address else f".{name}".endswith(".localhost")


def _parse_address(text: str) -> _Address | None:
    text = text.strip()
    has_port = text.startswith("[") or text.count(":") == 1  # as some proxies write a hop
    try:
        address = ipaddress.ip_address(_hostname(f"//{text}") if has_port else text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
