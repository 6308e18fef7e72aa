"""Where sessions are kept: Redis, or SQLite with the same behaviour."""

from pathlib import Path

from ...core import MotionServeError, data_folder
from ..settings import Settings
from .base import Lease, Store, StoreDownError, Write
from .private_redis import data_age
from .redis_store import RedisStore
from .sqlite_store import SqliteStore

__all__ = [
    "SQLITE_FILE",
    "Lease",
    "RedisStore",
    "SqliteStore",
    "Store",
    "StoreDownError",
    "Write",
    "local_folder",
    "open_store",
]

SQLITE_FILE = "sessions.sqlite3"


def local_folder(port: int) -> Path:
    """Where the service on `port` keeps its sessions when it is given no Redis."""
    return data_folder().absolute() / "sessions" / f"port-{port}"


def open_store(settings: Settings) -> Store:
    """The Redis that the settings name, or else the SQLite file of their port.

    Raises `MotionServeError` if that port's sessions are in the files of a private Redis.
    """
    if settings.redis_url is not None:
        return RedisStore(settings.redis_url.get_secret_value(), settings)
    folder = local_folder(settings.port)
    if (age := data_age(folder)) is not None and age <= settings.sessions.expire_seconds:
        raise MotionServeError(
            f"The sessions in {folder} were saved by redis-server. Put it on the PATH and start "
            "with `motionserve serve`, or move that folder away to start without them."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return SqliteStore(folder / SQLITE_FILE, settings)
