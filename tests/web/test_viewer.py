"""A visitor at the keyboard."""

import io
import json
from urllib.parse import urlsplit

import numpy as np
import pytest
from matplotlib.image import imread

from motionserve.client.messages import parse_stream_message
from motionserve.motion import g1
from support import REPOSITORY
from support.browser import Tab


def degrees_between(a, b):
    return abs(np.degrees(np.angle(complex(*a) / complex(*b))))


def screen_axes(tab):
    """The ground directions (x, z) that the drawn picture has as right and as ahead."""
    columns = np.reshape(tab.read("viewer.stage.camera.matrixWorld.elements"), (4, 4))
    return columns[0, [0, 2]], -columns[2, [0, 2]]


def test_keys_walk_the_robot_the_way_the_camera_looks(context, service):
    tab = Tab(context, service.url, draws=True)
    keyboard, mouse = tab.page.keyboard, tab.page.mouse
    tab.page.set_viewport_size({"width": 320, "height": 400})
    tab.open().until(lambda: tab.read("viewer.stage.renderer.info.render.triangles") > 10_000)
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
    tab.click("[value=walk]")
    tab.until(lambda: tab.command["style"] == "walk")

    mouse.move(30, 150)
    mouse.down()
    mouse.move(290, 150, steps=2)
    mouse.up()
    keyboard.up("w")
    keyboard.down("d")
    tab.walk(0.8)
    way = tab.walk(0.6)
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

    tab.until(lambda: degrees_between(looks(), command["face"]) < 15)
    assert degrees_between(tab.walk(0.3), command["move"]) < 30


def test_pause_holds_the_robot_and_reset_takes_it_home(tab):
    keyboard = tab.open().page.keyboard
    home = tab.qpos
    tab.click("[value=walk]")  # a clicked button must not swallow the space bar
    keyboard.down("s")
    tab.walk(0.2)
    keyboard.press("Space")
    assert tab.state == "paused"
    held, sent = tab.qpos, len(tab.sent)
    keyboard.down("a")
    tab.page.wait_for_timeout(300)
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


def test_keys_go_by_place_and_a_page_out_of_sight_lets_go(tab):
    def azerty_forward():
        tab.page.dispatch_event("body", "keydown", {"code": "KeyW", "key": "z"})
        tab.until(lambda: tab.command.get("style") == "walk")

    def set_hidden(hidden):
        tab.page.evaluate(
            """(value) => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    tab.open()
    azerty_forward()
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    tab.until(lambda: tab.command["style"] == "idle")

    azerty_forward()
    set_hidden(True)
    sent = len(tab.sent)
    tab.page.wait_for_timeout(700)  # longer than a plan lasts before the next is due
    assert len(tab.sent) == sent
    set_hidden(False)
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
    assert tab.text("#styles button:last-child") == f"2{markup}"

    tab.page.keyboard.press("2")
    tab.page.keyboard.down("w")
    tab.until(lambda: markup in tab.text("#notice"))  # the server knows no such style
    assert tab.page.locator("#styles img, #styles b, #notice *").count() == 0
    tab.page.keyboard.press("1")
    tab.until(lambda: tab.command.get("style") == "walk")
    assert len([m for m in tab.sent if m["command"]["style"] == markup]) == 1


def test_without_webgl_it_says_so_and_takes_no_session(tab):
    tab.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    tab.open(state="no-webgl")
    assert "WebGL 2" in tab.text("#card-text")
    assert not [url for url in tab.requests if "/v1/" in url]
    assert tab.errors == []


def test_it_works_under_a_path_prefix(tab):
    def proxy(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace("/demo/", "/")))

    tab.page.route("**/demo/**", proxy)
    streams = []
    tab.page.route_web_socket("**/stream", lambda socket: streams.append(socket.url))
    tab.open("demo/", state="connecting").until(lambda: streams)
    assert all(urlsplit(url).path.startswith("/demo/") for url in tab.requests + streams)
    assert tab.errors == []


def test_the_api_reference_lists_every_route(tab, service):
    paths = service.http.get("/openapi.json").json()["paths"]
    tab.open("docs", state=None).until(lambda: tab.page.locator("section").count())
    titles = tab.page.locator("h3:has(.method)").all_text_contents()
    assert titles == [method.upper() + path for path in paths for method in paths[path]]
    plan = tab.page.locator("section", has_text="}/plan").locator("th code").all_text_contents()
    assert {"session_id", "sequence", "style", "move", "face"} <= set(plan)
    assert tab.errors == []


def test_the_page_is_small():
    files = [path for path in (REPOSITORY / "web").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 1_500_000
