"""What the parts that a whole service shares cost, each measured alone, in CPU time.

    python -m motionserve.benchmarks.load.limits URL PID

Redis and the relay of rooms are started here. The directory is that of the idle service at URL,
whose processes descend from PID.
"""

import asyncio
import pickle
import shutil
import tempfile
import time
from pathlib import Path

import psutil
import typer

from ...client import Client, rest
from ...core import InputError, MotionServeError
from ...deployments.rooms.relay import Relay
from ...deployments.rooms.subscriptions import RELAY_SECONDS
from ...deployments.rooms.visitors import MAX_VISITORS, Rooms
from ...deployments.sessions.capacity import PLANS_PER_USER
from ...deployments.sessions.record import Session
from ...deployments.settings import Settings
from ...deployments.store import RedisStore, Write
from ...deployments.store.private_redis import PrivateRedis
from ...planner import Command, Planner
from .processes import ProcessTree

_BATCH = 8


def redis_seconds(record: bytes, sessions: int, writes: int) -> float:
    """Redis' CPU seconds for one write of `record`, rewrites of its append-only file included."""
    if (program := shutil.which("redis-server")) is None:
        raise MotionServeError("redis-server is not on the PATH.")

    async def measure(url: str, process: psutil.Process) -> float:
        store, leases = RedisStore(url, Settings()), []
        for name in map(str, range(sessions)):
            await store.create(name, name, record)
            leases.append((await store.claim(name))[0])
        before = sum(process.cpu_times()[:4])
        for start in range(1, writes, _BATCH):
            numbers = range(start, start + _BATCH)
            await store.save_all([Write(leases[n % sessions], n, record) for n in numbers])
        await store.aclose()
        return (sum(process.cpu_times()[:4]) - before) / writes

    with tempfile.TemporaryDirectory() as folder:
        server = PrivateRedis(program, Path(folder), Path(folder, "socket"))
        server.start()
        try:
            (process,) = (p for p in psutil.Process().children() if "redis" in p.name())
            return asyncio.run(measure(server.url, process))
        finally:
            server.stop()


def relay_cores(chunk: bytes, visitors: int, replicas: int) -> float:
    """The cores that the directory needs to relay so many visitors' plans, pickling included."""
    relay, all_rooms = Relay("limits"), [Rooms() for _ in range(replicas)]
    for n in range(visitors):
        all_rooms[n % replicas].join(str(n), str(n // MAX_VISITORS), "", chunk)
    rounds, spent = round(1 / (PLANS_PER_USER * RELAY_SECONDS)), 0.0
    for turn in range(-2, rounds):  # two to catch up, and then one plan of each visitor
        for n in range(turn % rounds, visitors, rounds):
            all_rooms[n % replicas].show(str(n), bytes(bytearray(chunk)))
        for name, rooms in enumerate(all_rooms):
            update = pickle.dumps(rooms.outgoing_update())
            started = time.process_time()
            answer = pickle.dumps(relay.exchange(str(name), pickle.loads(update)))
            spent += (turn >= 0) * (time.process_time() - started)
            rooms.apply_update(pickle.loads(answer))
    return spent * PLANS_PER_USER


def directory_seconds(url: str, pid: int, sessions: int) -> float:
    """The directory's CPU seconds for one session's start, waking and end."""
    if not rest.is_loopback(rest.http_options(url, None, 1)["base_url"].host):
        raise InputError(f"{url} is not on this machine.")
    tree = ProcessTree(pid)
    with Client(url) as client:
        before = tree.measure()[0]["directory"]
        for _ in range(sessions):
            with client.agent() as agent:
                agent.advance(1)
        return (tree.measure()[0]["directory"] - before) / sessions


def main(url: str, pid: int) -> None:
    """Print each part's cost. URL is an idle service's, whose processes descend from PID."""
    seconds = directory_seconds(url, pid, 100)
    print(f"directory: {1000 * seconds:.1f} ms a session, or {1 / seconds:,.0f} a second on a core")

    agent = Planner.load().agent()
    agent.plan(Command(move=(0, 1), durations=(11,)))
    session = Session(agent.state, "limits")
    record, chunk = session.to_bytes(), session.chunk().encode()
    print(f"a plan of 44 frames: {len(record):,} bytes stored, {len(chunk):,} sent")
    for sessions in (100, 1000):
        seconds = redis_seconds(record, sessions, 6000)
        users = 1 / (PLANS_PER_USER * seconds)
        print(f"Redis, {sessions:,} sessions: {1e6 * seconds:.0f} µs a plan, or {users:,.0f} users")
    for visitors, replicas in ((250, 2), (1000, 2), (1000, 8)):
        cores = relay_cores(chunk, visitors, replicas)
        print(f"relay, {visitors:,} visitors on {replicas} replicas: {cores:.3f} cores")


if __name__ == "__main__":
    typer.run(main)
