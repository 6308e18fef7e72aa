"""Sessions in Redis. Each change is one Lua script, and so atomic.

{motionserve}:session:ID      hash of epoch, revision, client, record; no record once ended
{motionserve}:sessions        sorted set of ids, scored by expiry in milliseconds
{motionserve}:client:CLIENT   the same, for one client's sessions
"""

from collections.abc import Sequence
from typing import Any

from ..settings import Settings
from .base import Lease, Store, Write, no_session, server_full, too_many_sessions
from .redis_primary import RedisPrimary

_PREFIX = "{motionserve}:"

# KEYS are the session, the index, and the sessions of a batch.
_PRELUDE = f"""
local session, index, id = KEYS[1], KEYS[2], ARGV[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function sets(client)
  return client == '' and {{index}} or {{index, '{_PREFIX}client:' .. client}}
end
local function live(set)
  redis.call('ZREMRANGEBYSCORE', set, '-inf', now)
  return redis.call('ZCARD', set)
end
-- A full Redis refuses only a script's first write, and never a removal. This one changes nothing.
local function check_writable()
  redis.call('SET', session .. ':absent', '', 'XX')
end
local function write(epoch, revision, client, record, lifetime)
  redis.call('HSET', session, 'epoch', epoch, 'revision', revision, 'client', client,
             'record', record)
  redis.call('PEXPIRE', session, lifetime)
  for _, set in ipairs(sets(client)) do
    redis.call('ZADD', set, now + lifetime, id)
    redis.call('PEXPIRE', set, lifetime)
  end
end
"""
_SCRIPTS = {
    "create": """
        local client, record, lifetime, most, most_each = unpack(ARGV, 2)
        if redis.call('EXISTS', session) == 1 then return 'created' end
        check_writable()
        if client ~= '' and live(sets(client)[2]) >= tonumber(most_each) then return 'client' end
        if live(index) >= tonumber(most) then return 'full' end
        write(0, 0, client, record, lifetime)
        return 'created'""",
    "claim": """
        local client, record = unpack(redis.call('HMGET', session, 'client', 'record'))
        if not record then return false end
        local epoch = redis.call('HINCRBY', session, 'epoch', 1)
        write(epoch, 0, client, record, ARGV[2])
        return {epoch, client, record}""",
    "save_all": """
        local function save(epoch, revision, client, record)
          local held = redis.call('HMGET', session, 'epoch', 'revision')
          if held[1] then
            if not held[2] or tonumber(held[1]) > tonumber(epoch) then return 0 end
            if held[1] == epoch and tonumber(held[2]) >= tonumber(revision) then return 1 end
          end
          write(epoch, revision, client, record, ARGV[2])
          return 1
        end
        local owned = {}
        for n = 1, #KEYS - 2 do
          session, id = KEYS[2 + n], ARGV[5 * n - 2]
          owned[n] = save(unpack(ARGV, 5 * n - 1, 5 * n + 2))
        end
        return owned""",
    "delete": """
        local client = redis.call('HGET', session, 'client')
        if not client then return end
        for _, set in ipairs(sets(client)) do redis.call('ZREM', set, id) end
        redis.call('HDEL', session, 'revision', 'client', 'record')
        redis.call('PEXPIRE', session, ARGV[2])""",
    "count": "check_writable() return live(index)",
    "listing": """
        local set = table.remove(sets(ARGV[3]))
        live(set)
        return {now, redis.call('ZREVRANGE', set, 0, ARGV[2] - 1, 'WITHSCORES')}""",
}


class RedisStore(Store):
    """Raises `InputError` for a malformed URL. It connects at the first call."""

    kind = "redis"

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._primary = RedisPrimary(url)
        self._redis = self._primary.client
        self._scripts = {
            name: self._redis.register_script(_PRELUDE + body) for name, body in _SCRIPTS.items()
        }
        self._lifetime = round(1000 * self.expire_seconds)

    async def create(self, session_id: str, client: str, record: bytes) -> None:
        limits = self.max_sessions, self.max_per_client
        outcome = await self._run("create", session_id, client, record, self._lifetime, *limits)
        if outcome == b"client":
            raise too_many_sessions(f"store {self.max_per_client} sessions")
        if outcome == b"full":
            raise server_full()

    async def load(self, session_id: str) -> bytes:
        return await self._field(session_id, "record")

    async def client_of(self, session_id: str) -> str:
        return (await self._field(session_id, "client")).decode()

    async def claim(self, session_id: str) -> tuple[Lease, bytes]:
        if not (claimed := await self._run("claim", session_id, self._lifetime)):
            raise no_session()
        epoch, client, record = claimed
        return Lease(session_id, epoch, client.decode()), record

    async def save_all(self, writes: Sequence[Write]) -> list[bool]:
        fields: list[Any] = []
        for lease, revision, record in writes:
            fields += lease.session_id, lease.epoch, revision, lease.client, record
        batch = [write.lease.session_id for write in writes]
        return [*map(bool, await self._run("save_all", "", self._lifetime, *fields, batch=batch))]

    async def delete(self, session_id: str) -> None:
        await self._run("delete", session_id, round(1000 * self.tombstone_seconds))

    async def count(self) -> int:
        return await self._run("count", "")

    async def listing(self, limit: int, client: str = "") -> list[tuple[str, float]]:
        now, flat = await self._run("listing", "", limit, client)
        pairs = zip(flat[::2], flat[1::2], strict=True)
        return [(name.decode(), (float(expiry) - now) / 1000) for name, expiry in pairs]

    async def aclose(self) -> None:
        await self._primary.aclose()

    async def _field(self, session_id: str, name: str) -> bytes:
        key = f"{_PREFIX}session:{session_id}"
        value: Any = await self._primary.call(lambda: self._redis.hget(key, name))
        if value is None:
            raise no_session()
        return value

    async def _run(
        self, script: str, session_id: str, *arguments: Any, batch: Sequence[str] = ()
    ) -> Any:
        keys = [f"{_PREFIX}session:{session_id}", f"{_PREFIX}sessions"]
        keys += [f"{_PREFIX}session:{each}" for each in batch]
        return await self._primary.call(
            lambda: self._scripts[script](keys, [session_id, *arguments])
        )
