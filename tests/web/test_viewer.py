"""The viewer at the keyboard, what it loads, and the API page."""

import io
import json
from urllib.parse import urlsplit

import numpy as np
import pytest
from matplotlib.image import imread

from motionserve.client.protocol.messages import parse_stream_message
from motionserve.deployments.ingress.pages import pack_meshes
from motionserve.motion import g1
from motionserve.motion.shapes.meshes import read_meshes
from support import REPOSITORY
from support.stl import write_meshes


def degrees_between(a, b):
    return abs(np.degrees(np.angle(complex(*a) / complex(*b))))


def screen_axes(tab):
    """The ground directions (x, z) that the drawn picture has as right and as ahead."""
    columns = np.reshape(tab.read("viewer.view.camera.matrixWorld.elements"), (4, 4))
    return columns[0, [0, 2]], -columns[2, [0, 2]]


def test_keys_walk_the_robot_the_way_the_camera_looks(tab, service):
    keyboard, mouse = tab.page.keyboard, tab.page.mouse
    tab.page.set_viewport_size({"width": 320, "height": 400})
    tab.open().draw()
    assert tab.read("viewer.view.renderer.info.render.triangles") > 10_000
    middle = imread(io.BytesIO(tab.page.screenshot()))[90:220, 120:200, :3]
    assert (middle.max(axis=-1) < 0.3).mean() > 0.02, "its dark head and joints are in the picture"
    assert tab.sent == []

    _, ahead = screen_axes(tab)
    keyboard.down("w")
    tab.walk(0.6)
    assert degrees_between(tab.walk(0.6), ahead) < 20

    keyboard.press("f")
    tab.until(lambda: tab.command["style"] == "walk_zombie")
    assert tab.page.get_attribute("[aria-pressed=true]", "value") == "walk_zombie"
    tab.page.select_option("#blend", "jog", force=True)
    assert tab.until(lambda: tab.command.get("blend")) == "jog"
    tab.page.select_option("#blend", "", force=True)
    tab.click("#styles [value=walk]")
    tab.until(lambda: tab.command["style"] == "walk" and "blend" not in tab.command)

    mouse.move(30, 150)
    mouse.down()
    mouse.move(290, 150, steps=2)
    mouse.up()
    keyboard.up("w")
    keyboard.down("d")
    tab.walk(0.8)
    way = tab.walk(0.6)
    tab.draw()
    right, turned = screen_axes(tab)
    assert degrees_between(turned, ahead) > 60
    assert degrees_between(way, right) < 20

    assert tab.text("#latency").endswith(" ms")
    assert "frame" in tab.text("#buffered")
    assert all(parse_stream_message(json.dumps(message)) for message in tab.sent)
    assert {urlsplit(url).netloc for url in tab.requests} == {urlsplit(service.url).netloc}
    assert tab.errors == []


def test_an_arrow_turns_the_robot_while_it_walks_on(tab):
    tab.open().page.keyboard.down("s")
    tab.page.keyboard.down("ArrowLeft")
    command = tab.until(lambda: "face" in tab.command and tab.command)
    assert degrees_between(command["move"], command["face"]) == pytest.approx(90)

    def looks():
        heading = g1.heading(tab.qpos)
        return np.sin(heading), np.cos(heading)

    tab.play_until(lambda: degrees_between(looks(), command["face"]) < 15)
    assert degrees_between(tab.walk(0.3), command["move"]) < 30


def test_pause_holds_the_robot_and_reset_returns_it_to_the_start(tab):
    keyboard = tab.open().page.keyboard
    home = tab.qpos
    tab.click("#styles [value=walk]")  # a clicked button must not swallow the space bar
    keyboard.down("s")
    tab.walk(0.2)
    keyboard.press("Space")
    assert tab.state == "paused"
    tab.until(lambda: not tab.read("buffer.inFlight"))
    held, sent = tab.qpos, len(tab.sent)
    keyboard.down("a")
    tab.skip(10)
    assert (tab.qpos == held).all()
    assert len(tab.sent) == sent

    keyboard.press("p")
    tab.walk(0.2)
    keyboard.up("a")
    keyboard.up("s")
    tab.click("#reset")
    tab.until(lambda: np.allclose(tab.qpos, home, atol=1e-5))
    assert tab.sent[-1]["type"] == "reset"
    assert tab.errors == []


def test_keys_go_by_position_and_are_released_when_the_page_loses_focus_or_is_hidden(tab):
    def azerty_forward():
        tab.page.dispatch_event("body", "keydown", {"code": "KeyW", "key": "z"})
        tab.until(lambda: tab.command.get("style") == "walk")

    tab.open()
    azerty_forward()
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    tab.until(lambda: tab.command["style"] == "idle")

    azerty_forward()
    tab.set_hidden(True)
    tab.until(lambda: not tab.read("buffer.inFlight"))
    sent = len(tab.sent)
    tab.skip(30)  # past the frame at which the next plan is due
    assert len(tab.sent) == sent
    tab.set_hidden(False)
    tab.until(lambda: tab.command["style"] == "idle")


def test_styles_and_refusals_stay_text(tab, service):
    markup = "<img src=x><b>bold</b>"
    styles = [*service.http.get("/v1/styles").json(), {"name": markup, "description": markup}]
    tab.page.route("**/v1/styles", lambda route: route.fulfill(json=styles))
    tab.open()
    offered = tab.page.evaluate(
        "[...document.querySelectorAll('#styles button')].map(b => b.value)"
    )
    assert set(offered) == {s["name"] for s in styles} - {"idle", "walk_left", "walk_right"}
    assert tab.text("#styles button:last-child span") == markup

    tab.page.keyboard.press(tab.text("#styles button:last-child kbd"))
    tab.page.keyboard.down("w")
    tab.until(lambda: markup in tab.text("#notice"))  # the server knows no such style
    assert tab.page.locator("#styles img, #styles b, #notice p *").count() == 0
    tab.page.keyboard.press("1")
    tab.until(lambda: tab.command.get("style") == "walk")
    assert len([m for m in tab.sent if m["command"].get("style") == markup]) == 1


def test_the_servers_meshes_replace_the_built_in_body(tab, service, tmp_path):
    meshes = read_meshes(write_meshes(tmp_path))
    model = service.http.get("/v1/model").json() | {"meshes": True}
    tab.page.route("**/v1/model", lambda route: route.fulfill(json=model))
    tab.page.route("**/static/meshes", lambda route: route.fulfill(body=pack_meshes(meshes)))
    triangles = """viewer.view.scene.children.at(-1).children
      .filter((part) => part.castShadow).map((part) => part.geometry.index.count / 3)"""
    tab.open().until(lambda: tab.read(triangles) == [len(mesh.triangles) for mesh in meshes])
    assert tab.errors == []


def test_without_webgl_it_says_so_and_takes_no_session(tab):
    tab.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    tab.open(state="no-webgl")
    assert "WebGL 2" in tab.text("#card-text")
    assert not [url for url in tab.requests if "/v1/" in url]
    assert tab.errors == []


def serve_under_demo(tab):
    """Stands in for a reverse proxy that has the service at /demo/."""

    def proxy(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace("/demo/", "/")))

    tab.page.route("**/demo/**", proxy)


def test_it_works_under_a_path_prefix(tab):
    serve_under_demo(tab)
    streams = []
    tab.page.route_web_socket("**/stream", lambda socket: streams.append(socket.url))
    tab.open("demo/", state="connecting").until(lambda: streams)
    assert all(urlsplit(url).path.startswith("/demo/") for url in tab.requests + streams)
    assert tab.errors == []


def test_the_api_page_lists_every_route_and_calls_one_under_a_path_prefix(tab, service):
    serve_under_demo(tab)
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = tab.open("demo/docs", state=None).page.locator(".opblock")
    tab.until(routes.count)
    listed = routes.evaluate_all(
        """(routes) => routes.map((route) => [
          route.querySelector(".opblock-summary-method").textContent.toLowerCase(),
          route.querySelector("[data-path]").dataset.path,
        ])"""
    )
    assert sorted(listed) == sorted([method, path] for path in paths for method in paths[path])

    tab.click("[data-path$='/plan']")
    plan = tab.until(lambda: "".join(tab.page.locator(".opblock-body:has(pre)").all_inner_texts()))
    assert all(name in plan for name in ("session_id", "sequence", "style", "move", "face"))
    tab.click("[data-path$='/plan']")
    for selector in ("[data-path='/v1/styles']", ".try-out__btn", ".execute"):
        tab.click(selector)
    assert "walk_zombie" in tab.text(".live-responses-table")
    assert all(url.startswith(f"{service.url.rstrip('/')}/demo/") for url in tab.requests)
    assert tab.errors == []  # the browser reports what the Content-Security-Policy blocks


def test_the_viewer_is_small(tab):
    paths = {urlsplit(url).path for url in tab.open().requests}
    files = {path.removeprefix("/static/") for path in paths if path.startswith("/static/")}
    assert "vendor/three.min.js" in files
    assert not [name for name in files if "swagger" in name]
    sizes = [(REPOSITORY / "web" / name).stat().st_size for name in {"index.html", *files}]
    assert sum(sizes) < 1_500_000
