"""The connection to a Redis primary, which may become another server in a failover."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from redis import RedisError, exceptions
from redis.asyncio import Redis, Sentinel
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from ...core import InputError
from .base import StoreDownError

TIMEOUT_SECONDS = 0.5
"""Short, so that an outage does not hold up replies."""
ASK_SENTINEL_SECONDS = 1.0
SENTINEL_PORT = 26379

_TIMEOUTS = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}

T = TypeVar("T")


class RedisPrimary:
    """The server at `url`, or the one that the sentinels at a `redis+sentinel://` URL name.

    Raises `InputError` for a malformed URL. It connects at the first call.
    """

    def __init__(self, url: str) -> None:
        # One more try replaces a pooled connection that a restart of Redis has broken.
        retry = Retry(NoBackoff(), 1, supported_errors=(exceptions.ConnectionError,))
        options: dict[str, Any] = _TIMEOUTS | {"retry": retry, "max_connections": 2**16}
        self._sentinel: Sentinel | None = None
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = time.monotonic()
        try:
            if "+sentinel://" in url:
                self._sentinel, self.client = _through_sentinel(url, options)
            else:
                self.client = Redis.from_url(url, **options)
        except (TypeError, ValueError):
            raise InputError(
                "redis_url is not like redis://:PASSWORD@HOST:6379/0 or "
                "redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/PRIMARY/0."
            ) from None

    async def call(self, command: Callable[[], Awaitable[T]]) -> T:
        """The result of `command`, which uses `client`. Raises `StoreDownError`."""
        self._follow_sentinel()
        try:
            try:
                return await command()
            except exceptions.ResponseError as error:
                # Before Redis 7, a script's refusal has only the text.
                if not (isinstance(error, exceptions.ReadOnlyError) or "READONLY" in str(error)):
                    raise
            # It has been made a replica. New connections go where its name points now.
            await self.client.connection_pool.disconnect(inuse_connections=False)
            return await command()
        except (OSError, RedisError) as error:
            raise StoreDownError(str(error) or type(error).__name__) from None

    async def aclose(self) -> None:
        if self._asking is not None:
            await self._asking
        await self.client.aclose()
        for sentinel in self._sentinel.sentinels if self._sentinel else ():
            await sentinel.aclose()

    def _follow_sentinel(self) -> None:
        """An old primary takes writes, and then loses them, for seconds after its successor is
        named. So ask for that name without waiting for an error."""

        async def ask(pool: Any) -> None:
            with contextlib.suppress(OSError, RedisError):
                await pool.get_master_address()  # it drops the connections to any other
            self._asking, self._asked_at = None, time.monotonic()

        is_due = time.monotonic() - self._asked_at > ASK_SENTINEL_SECONDS
        if self._sentinel and is_due and self._asking is None:
            self._asking = asyncio.create_task(ask(self.client.connection_pool))


def _through_sentinel(url: str, options: dict[str, Any]) -> tuple[Sentinel, Redis]:
    """The sentinels and a client of their primary. Raises `ValueError` for a malformed URL."""
    scheme, _, rest = url.partition("://")
    place, _, route = rest.partition("/")
    login, _, hosts = place.rpartition("@")
    path, _, query = route.partition("?")
    primary, _, database = path.partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    extra = dict(parse_qsl(query))
    password = extra.pop("sentinel_password", None)
    if not (primary and all(a.hostname for a in addresses) and all("ssl_" in k for k in extra)):
        raise ValueError
    tls: dict[str, Any] = {"ssl": True, **extra} if scheme.startswith("rediss") else {}
    sentinel = Sentinel(
        [(address.hostname or "", address.port or SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=_TIMEOUTS | tls | {"password": password, "retry": Retry(NoBackoff(), 0)},
    )
    user, secret = (unquote(part) or None for part in login.partition(":")[::2])
    own = {"username": user, "password": secret, "db": int(database or 0)}
    return sentinel, sentinel.master_for(unquote(primary), **options | tls | own)
