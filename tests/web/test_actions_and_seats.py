"""The built-in actions and the room's props, in Chromium."""

import uuid

import numpy as np

from motionserve.motion import read_clip
from motionserve.planner import play_script, read_script


def test_actions_play_on_the_move_and_a_take_replays_them(tab, service, starter, tmp_path):
    keyboard = tab.open(f"?room={uuid.uuid4().hex}").page.keyboard
    names = [action["name"] for action in service.http.get("/v1/actions").json()]
    assert (
        tab.read("[...document.querySelectorAll('#actions button')].map((b) => b.value)") == names
    )
    assert tab.page.locator("#action-keys li").count() == len(names)

    keyboard.press("m")
    tab.until(lambda: tab.read("buffer.chunk.take") == 1)
    keyboard.down("s")
    tab.walk(0.2)
    for key, name, body in (("V", "cheer", "upper"), ("J", "jump", "whole")):
        keyboard.press(f"Shift+{key}")
        tab.until(lambda name=name: tab.command.get("action") == name)
        action = tab.read("buffer.chunk.action")
        assert action["body"] == body and any(tab.command["move"])
        (keyboard.down if body == "upper" else keyboard.up)("a")
        tab.play_until(lambda: "action" not in tab.command)
        assert tab.read("buffer.chunk.start") >= action["end"]
    keyboard.up("s")
    tab.page.dispatch_event("#actions [value=kneel]", "click")
    tab.play_to_rest()
    assert tab.qpos[2] < 0.6
    keyboard.press("m")
    tab.wait_for_state("replay")

    for suffix in ("csv", "json"):
        tab.download(f"#take [value={suffix}]", tmp_path)
    assert "differ" not in tab.text("#notice")
    replayed = play_script(starter.agent(), read_script(tmp_path / "take.json"))
    np.testing.assert_allclose(read_clip(tmp_path / "take.csv").qpos(), replayed.qpos(), atol=1e-3)


def test_a_click_on_a_seat_sits_and_one_on_the_table_is_refused(tab, service):
    props = service.http.get("/v1/model").json()["props"]
    tab.page.set_viewport_size({"width": 1400, "height": 600})
    tab.open(f"?room={uuid.uuid4().hex}").until(lambda: tab.read("viewer.view.props.visible"))

    def click(shape):
        tab.page.mouse.click(*tab.pixel(*shape["box"][:2], shape["height"]))

    click(props["obstacles"][0])
    tab.until(lambda: "inside an obstacle" in tab.text("#notice"))
    click((seat := props["objects"][1])["shape"])
    tab.until(lambda: "at" in tab.command)
    tab.play_to_rest()
    np.testing.assert_allclose(tab.position, seat["at"][:2], atol=0.05)
    assert tab.qpos[2] < 0.6

    tab.page.keyboard.down("s")
    tab.until(lambda: tab.read("buffer.chunk.action?.body") == "exit")
    tab.walk(0.8)
    assert tab.qpos[2] > 0.7 and tab.errors == []
