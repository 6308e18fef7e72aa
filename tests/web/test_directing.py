"""Visitors who point, share a room, drop files and take their motion away."""

import json
import uuid

import numpy as np
import pytest

from motionserve.motion import g1, read_clip, write_clip
from motionserve.motion.retarget import retarget
from motionserve.planner import Command, Planner, play_script, read_script
from support.browser import Tab

MARKUP = "<img src=x><b>Ann</b>"


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


@pytest.fixture
def room():
    return f"?room={uuid.uuid4().hex}"


def aim(tab):
    """Puts the camera where it would be drawn from, without the cost of drawing."""
    tab.read("""{
      const { camera } = viewer.stage;
      camera.aspect = innerWidth / innerHeight;
      camera.updateProjectionMatrix();
      viewer.orbit.aim(camera);
      camera.updateMatrixWorld();
    }""")


def pixel(tab, x, z):
    aim(tab)
    point = f"viewer.orbit.centre.clone().set({x}, 0, {z})"
    right, up, _ = tab.read(f"[...{point}.project(viewer.stage.camera)]")
    size = tab.page.viewport_size
    return size["width"] * (1 + right) / 2, size["height"] * (1 - up) / 2


def arrives(tab):
    tab.until(lambda: tab.read("viewer.connection.buffer.chunk.lasts") is None)
    tab.until(lambda: tab.read("viewer.connection.buffer.buffered") == 0)


def test_a_click_sends_the_robot_there_and_a_drawn_path_is_walked(tab):
    tab.page.set_viewport_size({"width": 1000, "height": 700})
    mouse = tab.open().page.mouse
    mouse.click(*pixel(tab, 1.0, -0.6))
    arrives(tab)
    np.testing.assert_allclose(tab.place, (1.0, -0.6), atol=0.03)

    tab.page.keyboard.press("l")
    first, *others = (pixel(tab, *place) for place in ((1.3, -0.8), (1.8, -1.4), (1.2, -2.0)))
    mouse.move(*first)
    mouse.down()
    for place in others:
        mouse.move(*place, steps=6)
    mouse.up()
    path = tab.until(lambda: tab.command.get("path"))
    assert len(path) > 4
    np.testing.assert_allclose(path[-1], (1.2, -2.0), atol=0.2)
    tab.page.keyboard.down("w")
    tab.until(lambda: "path" not in tab.command)
    assert tab.errors == []


def test_two_visitors_see_each_other_by_name_through_a_reconnect(browser, tab, service, room):
    ends = []
    tab.page.route_web_socket(
        "**/stream", lambda page_end: ends.append((page_end, page_end.connect_to_server()))
    )
    with browser.new_context(viewport={"width": 200, "height": 150}) as elsewhere:
        other = Tab(elsewhere, service.url).open(room)
        tab.open(room).until(lambda: tab.text("#company") == "With 1 other")
        tab.page.fill("#name", MARKUP, force=True)
        tab.page.keyboard.press("Enter")

        def seen():
            return other.read(
                "viewer.room.visitors.map(({ name, qpos }) => [name, qpos[1], qpos[0]])"
            )

        other.until(lambda: [name for name, *_ in seen()] == [MARKUP])
        other.read("{ viewer.stage.renderer.render = () => {}; viewer.draw(); }")
        assert other.text("#tags") == MARKUP
        assert other.page.locator("#tags img, #tags b").count() == 0

        start, own = np.array(seen()[0][1:]), other.qpos
        for end in ends[0]:
            end.close()
        tab.until(lambda: len(ends) == 2 and tab.state == "live")
        tab.page.keyboard.down("w")
        tab.walk(0.5)
        tab.page.keyboard.up("w")
        tab.rests()
        other.until(lambda: seen() and np.linalg.norm(seen()[0][1:] - start - tab.place) < 0.01)
        assert (other.qpos == own).all()
        assert other.sent == []
        tab.page.close()
        other.until(lambda: other.text("#company") == "Alone in the room")
        assert other.errors == []


def test_a_room_catches_up_and_says_why_it_is_shut(tab, room):
    tab.open(room).until(lambda: tab.text("#company") == "Alone in the room")
    behind, told = tab.page.evaluate(
        """async () => {
          const { Room } = await import("./static/room.js");
          const [socket, told] = [{ close() {} }, []];
          const line = { credentials: {}, status: { state: "waiting" }, tell: (m) => told.push(m) };
          const room = new Room({ openStream: () => socket }, line);
          room.join();
          line.status.state = "live";
          while (!socket.onmessage) await new Promise((go) => setTimeout(go, 50));
          for (let start = 0; start <= 320; start += 16) {
            const qpos = Array.from({ length: 44 }, (_, n) =>
              [start + n, 0, 0, 1, ...Array(32).fill(0)]);
            const post = { type: "visitor", id: "a", place: [0, 0], take: 0, cursor: 0, age: 0 };
            socket.onmessage({ data: JSON.stringify({ ...post, start, qpos }) });
            room.advance(1 / 30);
          }
          return [320 - room.visitors[0].qpos[0], told.length];
        }"""
    )
    assert behind < 50 and told == 1
    refusal = '{ message: "This room is full.", retryAfter: null }'
    tab.read(f"(viewer.room.isOpen = false, viewer.room.refused({refusal}))")
    tab.until(lambda: tab.text("#company") == "This room is full.")


def test_a_take_reads_back_from_every_download_and_its_script_replays_it(tab, planner, tmp_path):
    keyboard = tab.open().page.keyboard
    keyboard.press("m")
    tab.until(lambda: tab.read("viewer.connection.buffer.chunk.take") == 1)
    keyboard.down("w")
    tab.walk(0.7)
    keyboard.press("f")
    keyboard.down("a")
    tab.walk(0.2)
    keyboard.up("w")
    keyboard.up("a")
    tab.rests()
    tab.page.wait_for_timeout(200)
    keyboard.down("s")
    tab.walk(0.2)
    keyboard.press("m")
    tab.reaches("replay")
    keyboard.up("s")

    for suffix in ("glb", "bvh", "csv", "json"):
        with tab.page.expect_download() as download:
            tab.click(f"#take [value={suffix}]")
        download.value.save_as(tmp_path / f"take.{suffix}")
    replayed = play_script(planner.agent(), read_script(tmp_path / "take.json"))
    for suffix in ("glb", "bvh", "csv"):
        np.testing.assert_allclose(
            read_clip(tmp_path / f"take.{suffix}").positions(), replayed.positions(), atol=1e-3
        )

    tab.page.fill("#scrub", "20", force=True)
    np.testing.assert_allclose(
        tab.read("[...viewer.takes.qpos]")[7:], replayed.qpos()[20, 7:], atol=1e-3
    )
    tab.click("#close-take")
    tab.reaches("live")
    assert tab.errors == []


def test_a_dropped_file_becomes_an_action_and_a_style(tab, planner, tmp_path):
    def drop(name, text):
        files = tab.page.evaluate_handle(
            """([name, text]) => {
              const files = new DataTransfer();
              files.items.add(new File([text], name));
              return files;
            }""",
            [name, text],
        )
        tab.page.dispatch_event("body", "drop", {"dataTransfer": files})

    walk = planner.agent().play(Command("walk_tightrope", move=(0, 1)), 60)[30:]
    write_clip(retarget(walk, "smplx22"), tmp_path / "a.bvh")
    shoulder = 7 + g1.HINGE_NAMES.index("left_shoulder_roll")
    tab.open()
    drop("<b>notes</b>.txt", "")
    tab.until(lambda: tab.text("#notice") == "<b>notes</b>.txt: Give a BVH or a GLB file.")
    drop("Très Zen.BVH", (tmp_path / "a.bvh").read_text())
    tab.until(lambda: "Tres zen is now" in tab.text("#notice"))
    tab.page.dispatch_event("#actions button", "click")
    tab.until(lambda: tab.qpos[shoulder] > 1.2)
    for count, name in enumerate(["歩く.bvh", "бег.bvh"], 2):
        drop(name, (tmp_path / "a.bvh").read_text())
        tab.until(lambda count=count: tab.page.locator("#actions button").count() == count)

    tab.page.reload()
    tab.until(lambda: tab.page.locator("#styles [value=tres_zen]").count())
    tab.page.keyboard.press("2")
    tab.page.keyboard.down("w")
    tab.until(lambda: tab.command["style"] == "tres_zen")
    assert tab.errors == []


def test_a_gamepad_a_thumb_and_the_speed_keys_steer(browser, service):
    with browser.new_context(
        viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True
    ) as phone:
        tab = Tab(phone, service.url)
        tab.page.add_init_script(
            "window.pad = { connected: true, axes: [0, 0, 0, 0], buttons: [] };"
            "navigator.getGamepads = () => [null, pad];"
        )
        tab.open().page.evaluate(
            "pad.axes = [0.02, -0.6, 0, 0]; pad.buttons[5] = { pressed: true }"
        )
        tab.until(lambda: tab.command.get("style") == "slow_walk")
        assert np.hypot(*tab.command["move"]) == pytest.approx(0.6)
        tab.page.evaluate("pad.axes = [0.05, 0.05, 0, 0]")
        tab.until(lambda: tab.command["style"] == "idle")

        for _ in range(3):
            tab.page.keyboard.press("Equal")
        box = tab.page.evaluate(
            "document.getElementById('joystick').getBoundingClientRect().toJSON()"
        )
        touch = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 4}
        phone.new_cdp_session(tab.page).send(
            "Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [touch]}
        )
        assert tab.until(lambda: tab.command.get("speed")) == pytest.approx(0.6)
        assert tab.text("#pace") == "0.6 m/s"
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 390

        tab.page.keyboard.press("h")
        assert "8 MiB" in tab.text("dialog[open]")
        assert tab.errors == []


def test_draw_calls_do_not_grow_with_the_crowd(tab, room):
    tab.page.set_viewport_size({"width": 120, "height": 90})
    tab.open(room).page.keyboard.press("n")
    tab.page.keyboard.press("k")
    tab.until(lambda: tab.read("viewer.crowd !== null"))
    few, many = (
        tab.read(f"(viewer.crowd.size = {size}, viewer.draw(), viewer.stage.renderer.info.render)")
        for size in (5, 100)
    )
    assert many["calls"] == few["calls"]
    assert many["triangles"] > 5 * few["triangles"]
    assert "underruns" in tab.text("#timings")
    assert tab.errors == []


def test_a_script_says_single_plan_only_where_it_must(tab):
    chunks = [(0, "a"), (16, "a"), (32, "a"), (49, "a"), (65, "a"), (70, "b"), (70, "c"), (80, "c")]
    tab.open()
    script = tab.page.evaluate(
        """async (chunks) => {
          const recorder = new (await import("./static/recorder.js")).Recorder(0);
          for (const [start, style] of chunks) {
            const [command, qpos] = [{ style }, Array(44)];
            const chunk = { take: 1, start, replan_at: start + 16, command, qpos };
            recorder.receive(chunk);
            recorder.tick({ chunk, playhead: start + 3, buffered: 40 });
          }
          return JSON.stringify(recorder.finish().script);
        }""",
        chunks,
    )
    steps = [(round(30 * s["seconds"]), s["style"], "single_plan" in s) for s in json.loads(script)]
    assert steps == [
        (32, "a", False),
        (17, "a", True),
        (16, "a", True),
        (5, "a", False),
        (0, "b", True),
        (10, "c", False),
        (3, "c", True),
    ]
