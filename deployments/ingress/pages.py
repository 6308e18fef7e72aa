"""The viewer's files. They are read once; a request only ever names one of them."""

import gzip
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response

from ...client.wire import MEDIA_TYPE
from ...motion.meshes import Mesh
from ...planner import envelope

WEB = Path(__file__).parents[2] / "web"
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class _Page:
    media_type: str
    plain: bytes
    zipped: bytes
    etag: str


def _page(plain: bytes, media_type: str) -> _Page:
    etag = f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
    return _Page(media_type, plain, gzip.compress(plain, 6), etag)


def _packed(meshes: list[Mesh]) -> bytes:
    parts = [{"joint": mesh.joint, "dark": mesh.dark} for mesh in meshes]
    arrays = {f"vertices {n}": mesh.vertices.reshape(1, -1) for n, mesh in enumerate(meshes)}
    for number, mesh in enumerate(meshes):
        arrays[f"triangles {number}"] = mesh.triangles.astype(np.float32).reshape(1, -1)
    return envelope.seal({"type": "meshes", "parts": parts}, arrays)


def page_routes(meshes: list[Mesh]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = (path for path in WEB.rglob("*") if path.suffix in MEDIA_TYPES)
    pages = {
        path.relative_to(WEB).as_posix(): _page(path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in files
    }
    if meshes:
        pages["meshes"] = _page(_packed(meshes), MEDIA_TYPE)

    @router.api_route("/static/{name:path}", methods=["GET", "HEAD"])
    async def static(request: Request, name: str) -> Response:
        if (page := pages.get(name)) is None:
            raise HTTPException(404)
        headers = {"ETag": page.etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
        if request.headers.get("if-none-match") == page.etag:
            return Response(status_code=304, headers=headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(
                page.zipped, 200, headers | {"Content-Encoding": "gzip"}, page.media_type
            )
        return Response(page.plain, 200, headers, page.media_type)

    @router.api_route("/", methods=["GET", "HEAD"])
    async def viewer(request: Request) -> Response:
        return await static(request, "index.html")

    @router.get("/docs")
    async def docs(request: Request) -> Response:
        return await static(request, "docs.html")

    return router
