"""Sending an ingress replica's requests to one session actor, in batches."""

from typing import Any

from ..batching import Batcher
from ..calls import TRANSIENT_ERRORS, unwrap
from ..sessions.actor import Answer, Request, Unfinished
from ..sessions.host import Reply
from ..sessions.operations import may_plan

MAX_CALL_WAIT = 0.08
"""Seconds after which a second call is sent beside one that has not been answered."""


class ActorClient:
    """Keeps one call in flight for plans and one for quick operations, so that neither waits for
    the other. Whatever arrives meanwhile goes into the next."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._plans = Batcher(self._call, max_wait=MAX_CALL_WAIT)
        self._quick = Batcher(self._call, max_wait=MAX_CALL_WAIT)
        self._unfinished = Batcher(self._call, max_wait=0)

    async def apply(self, request: Request) -> Reply | None:
        """None if the actor is gone or does not have the session. Its refusal is raised."""
        answer = await (self._plans if may_plan(request.operation) else self._quick).submit(request)
        while isinstance(answer, Unfinished):
            answer = await self._unfinished.submit(request)
        return unwrap(answer)

    async def _call(self, requests: list[Request]) -> list[Answer]:
        try:
            return await self._handle.apply.remote(requests)
        except TRANSIENT_ERRORS:
            return [None] * len(requests)
