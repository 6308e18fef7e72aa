"""Choosing and starting the session store, so that no stored session is left behind in silence."""

import asyncio
import contextlib
import shutil
from pathlib import Path

import filelock
from pydantic import SecretStr

from ...core import MotionServeError
from .. import logs
from ..settings import Settings
from ..store import SQLITE_FILE, SqliteStore, StoreDownError, local_folder, open_store
from ..store.private_redis import PrivateRedis, data_age

_LAST_STORE = "last-store.txt"


def start_store(
    settings: Settings, home: Path, cleanup: contextlib.ExitStack
) -> tuple[Settings, str, PrivateRedis | None]:
    """Returns settings that name the store, a description of it, and the Redis that was started.

    `home` is a private folder for Redis's socket. Raises `MotionServeError` if the store is in
    use, unreachable or damaged, or if the sessions need a `redis-server` that is not there.
    """
    folder, redis = local_folder(settings.port), None
    if settings.redis_url is not None:
        scheme, _, rest = settings.redis_url.get_secret_value().partition("://")
        place = f"Redis at {scheme}://{rest.partition('?')[0].rpartition('@')[2]}"  # no password
        description = place
    elif settings.address is not None:
        raise MotionServeError("On a cluster, give --redis-url: a Redis that every node can reach.")
    else:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            cleanup.enter_context(filelock.FileLock(folder / "lock", blocking=False))
        except filelock.Timeout:
            raise MotionServeError(f"Another service keeps its sessions in {folder}.") from None
        place, description = str(folder), f"SQLite in {folder} (redis-server is not on the PATH)"
        if program := shutil.which("redis-server"):
            redis = PrivateRedis(program, folder, home / "redis.sock")
            cleanup.callback(redis.stop)
            redis.start()
            settings = settings.model_copy(update={"redis_url": SecretStr(redis.url)})
            description = f"a private redis-server, saved in {folder}"
        elif (data_age(folder) or 0) > settings.sessions.expire_seconds:
            logs.warning("expired_sessions_left_behind", store=f"redis-server's files in {folder}")

    sqlite_file = folder / SQLITE_FILE
    has_sqlite = place == str(folder) and sqlite_file.exists()
    try:
        asyncio.run(_prepare(settings, sqlite_file if has_sqlite else None))
    except StoreDownError as error:
        raise MotionServeError(f"Cannot use {description}: {error.args[0]}") from None
    _note_change_of_store(folder, place)
    return settings, description, redis


async def _prepare(settings: Settings, sqlite_file: Path | None) -> None:
    """Check the store for damage, and move the sessions of `sqlite_file` into it if it is Redis."""
    async with contextlib.aclosing(open_store(settings)) as store:
        if sqlite_file is not None:
            async with contextlib.aclosing(SqliteStore(sqlite_file, settings, check=True)) as old:
                if store.kind == "redis" and (count := await old.move_to(store)):
                    logs.info("sessions_moved_to_redis", count=count, source=sqlite_file)
        await store.count()


def _note_change_of_store(folder: Path, place: str) -> None:
    """Warn if the last start on this port kept its sessions somewhere else than `place`."""
    file = folder / _LAST_STORE
    with contextlib.suppress(OSError):  # with --redis-url, the data folder may be read-only
        was_local = (folder / SQLITE_FILE).exists() or data_age(folder) is not None
        last = file.read_text("utf-8") if file.exists() else str(folder) if was_local else place
        if last != place:
            logs.warning("store_changed", earlier_sessions_are_in=last)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(place, "utf-8")
