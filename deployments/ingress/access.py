"""Who is asking, and whether they may."""

import hashlib
import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import HTTPConnection

from ...client.errors import ServiceError
from ...client.messages import TOKEN_PREFIX, Credentials
from ..settings import Settings

_FORWARDING_HEADERS = ("x-forwarded-for", "forwarded", "x-real-ip")


def new_credentials() -> Credentials:
    """The id is a hash of the token, so checking a token needs no store, and none is stored."""
    token = secrets.token_urlsafe(32)
    return Credentials(id=_session_id(token), token=token)


def _session_id(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:32]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_key(given: str, key: SecretStr | None) -> bool:
    return key is not None and _same(given, key.get_secret_value())


def _bearer(connection: HTTPConnection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    offered = connection.scope.get("subprotocols", [])
    return next((p.removeprefix(TOKEN_PREFIX) for p in offered if p.startswith(TOKEN_PREFIX)), "")


def require_token(connection: HTTPConnection, session_id: str) -> None:
    token = _bearer(connection)
    if not (token and _same(session_id, _session_id(token))):
        raise ServiceError("unauthorized", "Give this session's token: `Authorization: Bearer …`.")


def require_api_key(connection: HTTPConnection, settings: Settings) -> None:
    if settings.api_key and not _is_key(connection.headers.get("x-api-key", ""), settings.api_key):
        raise ServiceError("unauthorized", "This server needs its API key, as `X-API-Key`.")


def is_operator(connection: HTTPConnection, settings: Settings) -> bool:
    return _is_key(_bearer(connection), settings.admin_key)


def origin_is_allowed(connection: HTTPConnection, settings: Settings) -> bool:
    """Programs send no origin; pages must be the service's own or be listed."""
    origin, allowed = connection.headers.get("origin", "").lower(), settings.allowed_origins
    if not origin or origin in allowed or "*" in allowed:
        return True
    try:
        return urlsplit(origin).netloc == connection.headers.get("host", "-").lower()
    except ValueError:
        return False


def client_of(connection: HTTPConnection, settings: Settings) -> str:
    """A short name for the client's address, or "" for a program on this machine.

    `X-Forwarded-For` is believed as far back as trusted proxies wrote it.
    """
    address = _parse(connection.client.host if connection.client else "")
    forwarded = any(name in connection.headers for name in _FORWARDING_HEADERS)
    if address is not None and address.is_loopback and not forwarded:
        return ""
    hops = ",".join(connection.headers.getlist("x-forwarded-for")).split(",")
    while hops and address and any(address in network for network in settings.trusted_proxies):
        if (earlier := _parse(hops.pop())) is None:
            break
        address = earlier
    # One household or server has a whole IPv6 /64.
    name = address.packed[:8] if address else b""
    return hashlib.sha256(name).hexdigest()[:16]


def _parse(hop: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    hop = hop.strip()
    if hop.startswith("[") or hop.count(":") == 1:  # some proxies add the port
        hop = hop.removeprefix("[").partition("]" if "]" in hop else ":")[0]
    try:
        address = ipaddress.ip_address(hop)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
