"""Sessions in an SQLite file, for one machine that has no Redis.

Calls block the event loop, for about as long as a round trip to Redis would take.
"""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core import FormatError
from ..settings import Settings
from .base import Lease, Store, StoreDownError, Write, no_session, server_full, too_many_sessions

VERSION = 1
_ROOM = bytes(2**18)  # more than a session with four clips

# An ended session is a row without a record.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, epoch INTEGER, revision INTEGER, client TEXT, expires REAL, record BLOB
);
CREATE INDEX IF NOT EXISTS by_expiry ON sessions (expires);
PRAGMA user_version = {VERSION};
"""
_LIVE = "FROM sessions WHERE record IS NOT NULL"


class SqliteStore(Store):
    """Raises `FormatError` for a file that is damaged or of another version. With `check`, every
    page is read to find damage."""

    kind = "sqlite"

    def __init__(self, path: Path, settings: Settings, *, check: bool = False) -> None:
        super().__init__(settings)
        self._folder = path.parent
        self._database = sqlite3.connect(
            path, timeout=0.5, isolation_level=None, check_same_thread=False
        )
        try:
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._database.executescript(_SCHEMA)
            elif version != VERSION:
                raise sqlite3.DatabaseError(f"its format is {version}, not {VERSION}")
            if check and self._database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
            self._database.execute("PRAGMA synchronous = NORMAL")  # survives any process's crash
        except sqlite3.Error as error:
            self._database.close()
            raise FormatError(
                f"Cannot keep sessions in {path}: {error}. Restore the file from a backup, or move "
                f"{path.name}* away to start without its sessions."
            ) from error

    async def create(self, session_id: str, client: str, record: bytes) -> None:
        with self._transaction() as run:
            if run("SELECT 1 FROM sessions WHERE id = ?", [session_id]).fetchone():
                return
            total, own = run(f"SELECT count(*), total(client = ?) {_LIVE}", [client]).fetchone()
            if client and own >= self.max_per_client:
                raise too_many_sessions(f"store {self.max_per_client} sessions")
            if total >= self.max_sessions:
                raise server_full()
            self._write(Lease(session_id, 0, client), 0, record)

    async def load(self, session_id: str) -> bytes:
        with self._transaction():
            return self._read(session_id)[1]

    async def client_of(self, session_id: str) -> str:
        with self._transaction():
            return self._read(session_id)[0].client

    async def claim(self, session_id: str) -> tuple[Lease, bytes]:
        with self._transaction():
            held, record = self._read(session_id)
            lease = Lease(session_id, held.epoch + 1, held.client)
            self._write(lease, 0, record)
            return lease, record

    async def save_all(self, writes: Sequence[Write]) -> list[bool]:
        query, owned = "SELECT epoch, revision, record IS NULL FROM sessions WHERE id = ?", []
        with self._transaction() as run:
            for lease, revision, record in writes:
                epoch, newest, ended = run(query, [lease.session_id]).fetchone() or (0, -1, False)
                owned.append(not ended and epoch <= lease.epoch)
                if owned[-1] and (lease.epoch, revision) > (epoch, newest):
                    self._write(lease, revision, record)
        return owned

    async def delete(self, session_id: str) -> None:
        with self._transaction() as run:
            query = "UPDATE sessions SET record = NULL, expires = ? WHERE id = ?"
            run(query, [time.time() + self.tombstone_seconds, session_id])

    async def count(self) -> int:
        try:  # the file is gone again before the system would write it out
            with tempfile.TemporaryFile(dir=self._folder) as probe:
                probe.write(_ROOM)
        except OSError as error:
            raise StoreDownError(error.strerror or str(error)) from None
        with self._transaction() as run:
            return run(f"SELECT count(*) {_LIVE}").fetchone()[0]

    async def listing(self, limit: int, client: str = "") -> list[tuple[str, float]]:
        with self._transaction() as run:
            query = f"SELECT id, expires - ? {_LIVE} AND ? IN ('', client) ORDER BY expires DESC"
            return run(f"{query} LIMIT ?", [time.time(), client, limit]).fetchall()

    async def move_to(self, other: Store) -> int:
        """Write every session into `other`, then remove them here. Returns how many there were."""
        with self._transaction() as run:
            rows = run(f"SELECT id, epoch, client, record {_LIVE} ORDER BY expires").fetchall()
        for *lease, record in rows:
            await other.save(Lease(*lease), 0, record)
        with self._transaction() as run:
            run("DELETE FROM sessions")
        return len(rows)

    async def aclose(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[Callable[..., sqlite3.Cursor]]:
        """A transaction in which no session is expired. It yields the way to run a statement."""
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                self._database.execute("DELETE FROM sessions WHERE expires <= ?", [time.time()])
                yield self._database.execute
        except sqlite3.Error as error:
            raise StoreDownError(str(error)) from None

    def _read(self, session_id: str) -> tuple[Lease, bytes]:
        query = f"SELECT epoch, client, record {_LIVE} AND id = ?"
        if (row := self._database.execute(query, [session_id]).fetchone()) is None:
            raise no_session()
        return Lease(session_id, row[0], row[1]), row[2]

    def _write(self, lease: Lease, revision: int, record: bytes) -> None:
        expires = time.time() + self.expire_seconds
        row = lease.session_id, lease.epoch, revision, lease.client, expires, record
        self._database.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?)", row)
