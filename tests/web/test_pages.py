"""How the viewer's files are served."""

import asyncio

import httpx
import numpy as np
import pytest
from fastapi import FastAPI

from motionserve.core import envelope
from motionserve.deployments.ingress.pages import page_routes
from motionserve.motion.shapes.meshes import read_meshes
from support import REPOSITORY
from support.stl import write_meshes


def request(path, headers=None, *, meshes=(), method="GET"):
    app = FastAPI(docs_url=None)
    app.include_router(page_routes(list(meshes)))

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.request(method, f"http://127.0.0.1{path}", headers=headers)

    return asyncio.run(send())


@pytest.mark.parametrize(
    ("path", "file", "media_type"),
    [
        ("/", "index.html", "text/html"),
        ("/docs", "docs.html", "text/html"),
        ("/static/client/api.js", "client/api.js", "text/javascript"),
        ("/static/ui/layout.css", "ui/layout.css", "text/css"),
        ("/static/vendor/three.min.js", "vendor/three.min.js", "text/javascript"),
    ],
)
def test_files_are_compressed_and_revalidated(path, file, media_type):
    response = request(path)
    assert response.content == (REPOSITORY / "web" / file).read_bytes()
    assert response.headers["Content-Type"].startswith(media_type)
    assert response.headers["Content-Encoding"] == "gzip"
    assert response.headers["Vary"] == "Accept-Encoding"
    assert response.headers["Cache-Control"] == "no-cache"

    unchanged = request(path, {"If-None-Match": response.headers["ETag"]})
    assert (unchanged.status_code, unchanged.headers["Cache-Control"]) == (304, "no-cache")
    assert "Content-Encoding" not in request(path, {"Accept-Encoding": "identity"}).headers
    assert request(path, method="HEAD").status_code == 200
    assert request(path, method="POST").status_code == 405


@pytest.mark.parametrize(
    "name",
    [
        "",
        "client",
        "meshes",
        "__init__.py",
        "tsconfig.json",
        "%00.js",
        "%2e%2e/tests/node/read_back.js",
        f"{REPOSITORY}/tests/node/read_back.js",
    ],
)
def test_nothing_else_is_served(name):
    assert request(f"/static/{name}").status_code == 404


def test_meshes_are_served_like_a_file(tmp_path):
    meshes = read_meshes(write_meshes(tmp_path))
    response = request("/static/meshes", meshes=meshes)
    header, arrays = envelope.unpack(response.content)
    assert [part["joint"] for part in header["parts"]] == [mesh.joint for mesh in meshes]
    np.testing.assert_array_equal(arrays["triangles 1"].reshape(-1, 3), meshes[1].triangles)
    assert response.headers["Content-Encoding"] == "gzip"

    cached = {"If-None-Match": response.headers["ETag"]}
    assert request("/static/meshes", cached, meshes=meshes).status_code == 304
    assert request("/static/meshes", cached, meshes=meshes[1:]).status_code == 200
