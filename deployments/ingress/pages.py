"""Serves the viewer at `/`, the API page at `/docs`, and their files under `/static/`."""

import hashlib
import mimetypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from starlette.datastructures import Headers
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.staticfiles import NotModifiedResponse, StaticFiles
from starlette.types import Scope

from ...client.protocol import MEDIA_TYPE
from ...core import envelope
from ...motion.shapes.meshes import Mesh

_WEB = Path(__file__).parents[2] / "web"
_PUBLIC_SUFFIXES = {".html", ".css", ".js", ".svg"}
_GZIP_LEVEL = 3  # files are compressed per request, in the process that also carries the streams

# Windows' registry may call .js plain text, which browsers refuse to run as a module.
mimetypes.add_type("text/javascript", ".js")


def page_routes(meshes: list[Mesh], origins: Sequence[str] = ()) -> APIRouter:
    """The routes of both pages and their files.

    Any `meshes` are served as `/static/meshes`, and the `origins` whose pages may steer an embedded
    viewer as `/static/origins`.
    """
    files = GZipMiddleware(_WebFiles(meshes, origins), compresslevel=_GZIP_LEVEL)
    paths = ("/", "/docs", "/static/{name:path}")
    return APIRouter(routes=[Route(path, files, methods=["GET"]) for path in paths])


class _WebFiles(StaticFiles):
    """The public files of web/. Browsers revalidate them, so an upgrade never mixes versions."""

    def __init__(self, meshes: list[Mesh], origins: Sequence[str]) -> None:
        super().__init__(directory=_WEB, follow_symlink=True)
        self._origins = list(origins)
        self._meshes = pack_meshes(meshes) if meshes else b""
        self._meshes_etag = f'"{hashlib.sha256(self._meshes).hexdigest()[:16]}"'

    def get_path(self, scope: Scope) -> str:
        page = "docs.html" if scope["path"].endswith("/docs") else "index.html"
        return scope["path_params"].get("name", page)

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == "meshes" and self._meshes:
            response = Response(self._meshes, 200, {"ETag": self._meshes_etag}, MEDIA_TYPE)
            if self.is_not_modified(response.headers, Headers(scope=scope)):
                response = NotModifiedResponse(response.headers)
        elif path == "origins":
            response = JSONResponse(self._origins)
        elif Path(path).suffix in _PUBLIC_SUFFIXES:
            response = await super().get_response(path, scope)
        else:
            raise HTTPException(404)
        response.headers["Cache-Control"] = "no-cache"
        return response


def pack_meshes(meshes: list[Mesh]) -> bytes:
    """The binary container that `meshParts` in web/scene/body.js reads."""
    parts = [{"joint": mesh.joint, "dark": mesh.dark} for mesh in meshes]
    arrays = {}
    for index, mesh in enumerate(meshes):
        arrays[f"vertices {index}"] = mesh.vertices.reshape(1, -1)
        arrays[f"triangles {index}"] = mesh.triangles.astype(np.float32).reshape(1, -1)
    return envelope.pack({"type": "meshes", "parts": parts}, arrays)
