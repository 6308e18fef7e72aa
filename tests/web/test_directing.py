"""The viewer's tools: goals and paths, rooms, takes, sticks and the crowd."""

import uuid

import numpy as np
import pytest

from motionserve.client import ServiceError
from motionserve.motion import read_clip
from motionserve.planner import play_script, read_script
from support.browser import Tab

MARKUP = "<img src=x><b>Ann</b>"


@pytest.fixture
def room():
    return f"?room={uuid.uuid4().hex}"


def test_a_click_sends_the_robot_there_and_a_drawn_path_is_walked(tab):
    tab.page.set_viewport_size({"width": 1000, "height": 700})
    mouse = tab.open().page.mouse
    mouse.click(*tab.pixel(1.0, -0.6))
    tab.until(lambda: "go_to" in tab.command)
    tab.play_to_rest()
    np.testing.assert_allclose(tab.position, (1.0, -0.6), atol=0.03)

    tab.page.keyboard.press("l")
    first, *others = (tab.pixel(*place) for place in ((1.3, -0.8), (1.8, -1.4), (1.2, -2.0)))
    mouse.move(*first)
    mouse.down()
    for place in others:
        mouse.move(*place, steps=6)
    mouse.up()
    path = tab.until(lambda: tab.command.get("path"))
    assert len(path) > 4
    np.testing.assert_allclose(path[-1], (1.2, -2.0), atol=0.2)
    tab.page.keyboard.down("w")
    tab.play_until(lambda: "path" not in tab.command)
    assert tab.errors == []


def test_visitors_see_each_other_in_place_through_pauses_and_reconnects(
    browser, tab, service, room
):
    ends = []
    tab.page.route_web_socket(
        "**/stream", lambda page_end: ends.append((page_end, page_end.connect_to_server()))
    )
    with browser.new_context(viewport={"width": 200, "height": 150}) as elsewhere:
        other = Tab(elsewhere, service.url).open(room)
        tab.open(room).until(lambda: tab.text("#occupancy") == "With 1 other")
        tab.page.fill("#name", MARKUP, force=True)
        tab.click("#styles [value=walk]")  # which ends the typing, so that W walks below

        def seen():
            return other.read(
                "viewer.room.visitors.map(({ name, qpos }) => [name, qpos[1], qpos[0]])"
            )

        other.until(lambda: [name for name, *_ in seen()] == [MARKUP])
        other.pose_scene()
        assert other.text("#tags") == MARKUP
        assert other.page.locator("#tags img, #tags b").count() == 0

        start, own = np.array(seen()[0][1:]), other.qpos
        for end in ends[0]:
            end.close()
        tab.until(lambda: len(ends) == 2 and tab.state == "live")

        def is_seen_in_place():
            return seen() and np.linalg.norm(seen()[0][1:] - start - tab.position) < 0.01

        for hold in (lambda _: tab.page.keyboard.press("p"), tab.set_hidden):
            tab.page.keyboard.down("w")
            tab.walk(0.4)
            hold(True)
            other.play_until(is_seen_in_place)
            other.skip(45)
            assert is_seen_in_place(), "the rest of its plan is not played"
            hold(False)
        tab.page.keyboard.up("w")
        tab.until(lambda: tab.command["style"] == "idle")
        tab.play_to_rest()
        other.play_until(is_seen_in_place)
        assert (other.qpos == own).all()
        assert other.sent == []
        other.page.goto("about:blank")
        tab.until(lambda: tab.text("#occupancy") == "Alone in the room")
        tab.reload()  # the first spot is free now
        tab.until(lambda: tab.read("viewer.room.isOpen"))
        assert tab.read("viewer.room.seat.spot") == 1
        assert other.errors == []


def test_the_reason_that_a_room_refuses_is_shown(tab, room):
    tab.open(room).until(lambda: tab.text("#occupancy") == "Alone in the room")
    refusal = '{ message: "This room is full.", retryAfter: null }'
    tab.read(f"(viewer.room.isOpen = false, viewer.room.refused({refusal}))")
    tab.until(lambda: tab.text("#occupancy") == "This room is full.")


def test_a_take_reads_back_from_every_download_and_its_script_replays_it(
    tab, room, starter, tmp_path
):
    keyboard = tab.open(room).page.keyboard
    keyboard.press("m")
    tab.until(lambda: tab.read("buffer.chunk.take") == 1)
    keyboard.down("w")
    tab.walk(0.7)
    keyboard.press("f")
    keyboard.down("a")
    tab.walk(0.2)
    keyboard.up("w")
    keyboard.up("a")
    tab.until(lambda: tab.command["style"] == "idle")
    tab.play_to_rest()
    tab.skip(6)  # a stretch at rest is part of the take
    keyboard.down("s")
    tab.walk(0.2)
    keyboard.press("m")
    tab.wait_for_state("replay")
    keyboard.up("s")

    questions = []
    tab.page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    tab.click("#close-take")
    assert questions == ["This take has not been downloaded. Discard it?"]
    assert tab.state == "replay"

    for suffix in ("glb", "bvh", "csv", "json"):
        tab.download(f"#take [value={suffix}]", tmp_path)
    replayed = play_script(starter.agent(), read_script(tmp_path / "take.json"))
    for suffix in ("glb", "bvh", "csv"):
        np.testing.assert_allclose(
            read_clip(tmp_path / f"take.{suffix}").positions(), replayed.positions(), atol=1e-3
        )

    waiting, busy = [], ServiceError("too_fast", "One at a time.", 0.01)
    tab.page.route("**/v1/export*", lambda route: waiting.append(route))
    tab.click("#take [value=csv]")
    tab.until(lambda: waiting).pop().fulfill(status=busy.status, json={"error": busy.to_json()})
    repeated = tab.until(lambda: waiting).pop()
    assert "Making take.csv" in tab.text("#notice p:has(progress)")
    repeated.fulfill(headers={"X-Motionserve-Notes": '["a joint was clipped"]'})
    tab.until(lambda: "take.csv: a joint was clipped." in tab.text("#notice"))

    tab.page.fill("#scrub", "20", force=True)
    np.testing.assert_allclose(
        tab.read("[...viewer.takes.qpos]")[7:], replayed.qpos()[20, 7:], atol=1e-3
    )
    keyboard.press("k")
    plan = tab.read("viewer.takes.plan")
    assert len(plan["targets"]) == 4 and len(plan["path"]) > 1 and plan["starts"]
    assert "frame" in tab.text("#timings")

    fallen = replayed.qpos()[:10] * [1, 1, 0.2, *[1] * 33]
    verdict = {"qpos": fallen.tolist(), "followed": False, "reasons": ["it fell at 0.30 s"]}
    tab.page.route("**/v1/simulate", lambda route: route.fulfill(json=verdict))
    tab.page.dispatch_event("#simulate", "click")
    tab.until(lambda: "it fell at 0.30 s" in tab.text("#notice"))
    tab.pose_scene()
    assert tab.text("#tags") == "Simulated"

    tab.click("#close-take")
    tab.wait_for_state("live")
    assert len(questions) == 1
    assert [error for error in tab.errors if "429" not in error] == []


@pytest.mark.parametrize(("forward", "end"), [(1.45, "1.45"), (None, "2.4")])
def test_the_speed_slider_runs_from_the_styles_pace_to_the_top_speed(tab, service, forward, end):
    top_speed = forward and {"forward": forward, "backward": 0.5, "sideways": 0.5}
    model = service.http.get("/v1/model").json() | {"top_speed": top_speed}
    tab.page.route("**/v1/model", lambda route: route.fulfill(json=model))
    keyboard = tab.open().page.keyboard
    tab.page.focus("#speed")
    keyboard.press("End")
    assert tab.text("#pace") == f"{end} m/s"
    keyboard.down("w")
    assert tab.until(lambda: tab.sent)[0]["command"]["speed"] == float(end)
    keyboard.press("Minus")
    assert tab.text("#pace") != f"{end} m/s"

    keyboard.press("Home")
    assert tab.text("#pace") == "Own pace"
    tab.until(lambda: "speed" not in tab.sent[-1]["command"])


def test_a_gamepad_the_touch_joystick_and_the_speed_keys_steer(browser, service):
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


@pytest.mark.slow
def test_draw_calls_do_not_grow_with_the_crowd(tab, room):
    tab.page.set_viewport_size({"width": 120, "height": 90})
    distance = tab.open(room).read("viewer.orbit.distance")
    tab.page.keyboard.press("n")
    tab.page.keyboard.press("k")
    tab.until(lambda: tab.read("viewer.crowd.crowd !== null"))
    few, many = tab.read("""{
      const { poses } = viewer.crowd.crowd;
      return [5, 100].map((size) => {
        viewer.crowd.crowd = { poses: poses.slice(0, size), advance() {} };
        viewer.draw();
        return { ...viewer.view.renderer.info.render };
      });
    }""")
    assert many["calls"] == few["calls"]
    assert many["triangles"] > 5 * few["triangles"]
    assert "underruns" in tab.text("#timings")
    assert tab.read("viewer.orbit.distance") > distance
    tab.page.keyboard.press("n")
    assert tab.read("viewer.orbit.distance") == distance
    assert tab.errors == []
