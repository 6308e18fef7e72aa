"""Where sessions are kept: Redis, or SQLite with the same behaviour."""

from ..settings import Settings
from .base import Lease, Store, StoreDownError
from .redis_store import RedisStore
from .sqlite_store import SqliteStore, local_folder

__all__ = ["Lease", "Store", "StoreDownError", "local_folder", "open_store"]


def open_store(settings: Settings) -> Store:
    if settings.redis_url is not None:
        return RedisStore(settings.redis_url.get_secret_value(), settings)
    return SqliteStore(local_folder(settings.port) / "sessions.sqlite3", settings)
