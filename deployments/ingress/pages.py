"""The viewer's files. They are read once; a request only ever names one of them."""

import gzip
import hashlib
from dataclasses import dataclass
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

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


def _read(path: Path) -> _Page:
    plain = path.read_bytes()
    etag = f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
    return _Page(MEDIA_TYPES[path.suffix], plain, gzip.compress(plain, 6), etag)


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = (path for path in WEB.rglob("*") if path.suffix in MEDIA_TYPES)
    pages = {path.relative_to(WEB).as_posix(): _read(path) for path in files}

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
