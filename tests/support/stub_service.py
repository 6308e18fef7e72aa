"""A server that speaks the protocol with motionless plans, and misbehaves when a test says so."""

import asyncio
import contextlib
import itertools
import socket
import threading

import numpy as np
import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse

from motionserve.client.protocol.errors import ServiceError
from motionserve.client.protocol.messages import PROTOCOL, parse_stream_message
from motionserve.client.protocol.wire import Chunk
from motionserve.planner.plan import Plan, Playhead
from support.service import eventually


def still_chunk(command=None, start=0, sequence=0, frames=24):
    qpos = np.zeros((frames, 36))
    qpos[:, 3] = 1
    plan = Plan(qpos, np.zeros((frames, 4), bool), qpos[:4].copy(), command, start)
    return Chunk(Playhead(plan), sequence)


def answer(chunk, steer):
    """As the service does, it starts the plan where it is asked to, or at the old one's end."""
    playhead = chunk.playhead.advanced(max(steer.frame - chunk.playhead.frame, 0))
    return still_chunk(steer.command, playhead.frame, steer.sequence)


class StubService:
    """Use it with `with`. Each `*_after` is a number of plans."""

    def __init__(self, *, room=1000, hang_after=None, close_after=None, refuse_after=None):
        self.sessions, self.steers, self.close_codes, self.api_keys = {}, [], [], set()
        self.created = self.streams = 0
        self._room, self._hang_after = room, hang_after
        self._close_after, self._refuse_after = close_after, refuse_after

    def __enter__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            self._app(), log_config=None, lifespan="off", loop="asyncio", ws="websockets-sansio"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def __exit__(self, *exception):
        self._hang_after, self._server.should_exit = None, True
        self._thread.join()
        self._socket.close()

    async def _maybe_hang(self):
        while self._hang_after is not None and len(self.steers) >= self._hang_after:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def _app(self):
        app, names = FastAPI(), itertools.count()

        @app.get("/v1/model")
        async def model():
            await self._maybe_hang()
            return {"name": "stub", "limits": {"expire_seconds": 60}}

        @app.get("/v1/styles")
        async def styles():
            return [{"name": name} for name in ("idle", "walk", "slow_walk")]

        @app.get("/metrics")
        async def metrics():
            await self._maybe_hang()
            return Response(f"motionserve_stored_sessions {len(self.sessions)}\n")

        @app.post("/v1/sessions", status_code=201)
        async def create(request: Request):
            self.api_keys.add(request.headers.get("x-api-key"))
            if len(self.sessions) >= self._room:
                return JSONResponse({"error": ServiceError("full", "Full.", 0.5).to_json()}, 503)
            name = str(next(names))
            self.sessions[name], self.created = still_chunk(frames=4), self.created + 1
            return {"id": name, "token": "secret"}

        @app.get("/v1/sessions/{name}")
        async def read(name: str):
            return Response(self.sessions.get(name, still_chunk()).encode())

        @app.delete("/v1/sessions/{name}", status_code=204)
        async def end(name: str):
            await self._maybe_hang()
            self.sessions.pop(name, None)

        @app.websocket("/v1/sessions/{name}/stream")
        async def stream(websocket: WebSocket, name: str):
            await websocket.accept(PROTOCOL)
            self.streams += 1
            try:
                with contextlib.suppress(KeyError, RuntimeError):  # it was ended, or has left
                    await self._converse(websocket, name)
            except WebSocketDisconnect as goodbye:
                self.close_codes.append(goodbye.code)
            finally:
                self.streams -= 1

        return app

    async def _converse(self, websocket, name):
        await websocket.send_bytes(self.sessions[name].encode())
        while True:
            steer = parse_stream_message(await websocket.receive_text())
            await self._maybe_hang()
            if len(self.steers) == self._close_after:
                self._close_after = None
                return await websocket.close()
            if len(self.steers) == self._refuse_after:
                self._refuse_after = None
                await websocket.send_json(ServiceError("internal", "A fault.").to_json())
                continue
            self.steers.append(steer)
            self.sessions[name] = answer(self.sessions[name], steer)
            await websocket.send_bytes(self.sessions[name].encode())
