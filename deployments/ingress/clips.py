"""The routes of a session's own clips."""

import asyncio
import itertools
import unicodedata
import weakref
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import AfterValidator

from ...client import ServiceError
from ...client.protocol import MAX_CLIP_BYTES, wire
from ...motion.features import FPS
from ...styles import checked_name
from ..catalog import Catalog
from ..jobs import style_file
from ..sessions import operations as op
from ..sessions.clips import SessionClip, check_room_for
from ..sessions.record import Session
from ..settings import Settings
from ..store import open_store
from . import access
from .answers import AddedClip
from .api import SessionId
from .gateway import Gateway
from .jobs import JobRunner
from .schema import gives_bytes, takes_bytes
from .security import TOKEN

_IMPORT_SECONDS = 4.0
_STYLE_TYPE = "application/octet-stream"

Name = Annotated[
    str,
    Path(
        max_length=64,
        description="Letters of any script but no capitals, digits, `_` and `-`.",
        examples=["dance"],
    ),
    AfterValidator(lambda name: unicodedata.normalize("NFC", name)),  # macOS decomposes names
]
Animation = Annotated[
    str | None, Query(max_length=200, description="The name or index of a GLB's animation.")
]
Replace = Annotated[
    bool,
    Query(
        alias="replace",
        description="If false, and other motion has the name, the clip is named like `dance_2`.",
    ),
]


def clip_routes(
    settings: Settings, catalog: Catalog, gateway: Gateway, jobs: JobRunner
) -> APIRouter:
    router = APIRouter(
        prefix="/v1/sessions/{session_id}/clips", tags=["clips"], dependencies=[TOKEN]
    )
    store = open_store(settings)
    naming: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def throttle(request: Request, session_id: str) -> None:
        gateway.spend(access.client_of(request, settings), session_id, 1)

    async def clip_names(session_id: str) -> Sequence[str]:
        return wire.Chunk.decode(await gateway.apply(session_id, op.Read(), wire.STREAMED)).clips

    async def stored_clips(session_id: str) -> dict[str, SessionClip]:
        return {clip.name: clip for clip in Session.from_bytes(await store.load(session_id)).clips}

    @router.post(
        "/{name}",
        summary="Give the session a BVH or GLB file, as a style and an action",
        openapi_extra=takes_bytes(f"A humanoid's motion, of up to {MAX_CLIP_BYTES >> 20} MiB."),
    )
    async def add_clip(
        request: Request,
        session_id: SessionId,
        name: Name,
        animation: Animation = None,
        may_replace: Replace = True,
    ) -> AddedClip:
        throttle(request, session_id)
        if checked_name(name) in catalog.styles and may_replace:
            message = f"{name} is a style of the server's. Rename the clip."
            raise ServiceError("bad_request", message)
        check_room_for(name, await clip_names(session_id))
        body = await request.body()
        clip, notes = await jobs.run(
            request,
            lambda worker: worker.import_clip.remote(body, name, animation),
            seconds=_IMPORT_SECONDS,
            cost=10,
        )
        async with naming.setdefault(session_id, asyncio.Lock()):  # or two could take one name
            held = await stored_clips(session_id) if await clip_names(session_id) else {}
            others = [each for each in held if not np.array_equal(held[each].qpos, clip.qpos)]
            if not may_replace:
                clip = replace(clip, name=_free_name(name, [*others, *catalog.styles]))
            if replaced := clip.name in others:
                notes.append(f"it replaces the earlier clip called {clip.name}")
            await gateway.apply(session_id, op.AddClip(clip), wire.STREAMED)
        seconds = round(len(clip.qpos) / FPS, 2)
        return AddedClip(
            name=clip.name, seconds=seconds, speed=clip.speed, replaced=replaced, notes=notes
        )

    @router.get(
        "/{name}",
        summary="The clip as a .style file, with which a script replays",
        response_class=Response,
        responses=gives_bytes("A file for the folder of styles.", _STYLE_TYPE),
    )
    async def download_clip(request: Request, session_id: SessionId, name: Name) -> Response:
        throttle(request, session_id)
        if name not in (held := await stored_clips(session_id)):
            message = f"The session has no clip {name!r}. It has: {', '.join(held) or 'none'}."
            raise ServiceError("no_clip", message)
        file = await asyncio.to_thread(style_file, held[name])
        disposition = f"attachment; filename*=UTF-8''{quote(name)}.style"
        return Response(file, 200, {"Content-Disposition": disposition}, _STYLE_TYPE)

    @router.delete("/{name}", status_code=204, summary="Remove the clip, if the session has it")
    async def remove_clip(request: Request, session_id: SessionId, name: Name) -> None:
        throttle(request, session_id)
        await gateway.apply(session_id, op.RemoveClip(name), wire.STREAMED)

    return router


def _free_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name[:60]}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
