"""Clips and characters that are dropped on the page."""

import numpy as np
import pytest

from motionserve.motion import g1, write_clip
from motionserve.planner import Command, Planner, play_script, read_script
from support.characters import character

SHOULDER = 7 + g1.HINGE_NAMES.index("left_shoulder_roll")


def clip_names(tab):
    return tab.page.locator("#actions > div span").all_text_contents()


@pytest.mark.slow
def test_dropped_clips_keep_their_names_and_go_with_a_takes_script(tab, starter, tmp_path):
    def clip_file(style, name):
        write_clip(starter.agent().play(Command(style, move=(0, 1)), 70)[30:], tmp_path / name)
        return (tmp_path / name).read_bytes()

    bvh, glb = clip_file("walk_tightrope", "a.bvh"), clip_file("walk_zombie", "a.glb")
    tab.open().drop(**{"Très.BVH": bvh, "歩く.bvh": bvh, "très.glb": glb})
    tab.until(lambda: tab.page.is_visible("#choice"))
    tab.click("#animations button")
    tab.until(lambda: clip_names(tab) == ["Très", "歩く", "Très 2"])
    assert "it is a gait" in tab.text("#notice") and "--" not in tab.text("#notice")
    tab.page.dispatch_event("#actions [value=歩く]", "click")
    tab.play_until(lambda: tab.qpos[SHOULDER] > 1.2)

    tab.page.dispatch_event("#actions .remove", "click")
    tab.page.dispatch_event("#styles [value=歩く]", "click")
    tab.until(lambda: any(url.endswith("clips/tr%C3%A8s") for url in tab.requests))
    tab.record(metres=0.6)
    tab.reload("replay")
    tab.until(lambda: clip_names(tab) == ["歩く", "Très 2"])
    (folder := tmp_path / "downloads").mkdir()
    tab.download("#take [value=json]", folder, count=2)
    assert "--styles ." in tab.text("#notice")
    agent = Planner.load("starter", styles=folder).agent()
    replayed = play_script(agent, read_script(folder / "take.json"))
    frames = tab.read("viewer.takes.take.frames.map((qpos) => [...qpos])")
    np.testing.assert_allclose(replayed.qpos(), frames, atol=1e-3)
    assert tab.errors == []


def test_each_file_gets_its_message_a_choice_of_animation_and_a_character_is_worn(tab):
    uploads = []
    tab.page.route("**/clips/*", lambda route: uploads.append(route))
    animated = character(animations=["Idle", "Hop"])
    tab.open().drop(**{"<b>a</b>.txt": b"", "b.glb": b"no", "c.glb": animated})
    tab.until(lambda: tab.page.is_visible("#choice"))
    assert tab.page.locator("#notice p").all_text_contents() == [
        "<b>a</b>.txt: Give a BVH, a GLB or a VRM file.",
        "b.glb: It is damaged, or is not what its name says.",
    ]
    tab.click("#animations [value='1']")
    (upload,) = tab.until(lambda: uploads)
    assert upload.request.url.endswith("/hop?replace=false&animation=Hop")
    assert "Fitting c.glb" in tab.text("#notice p:has(progress)")
    notes = ["its units were taken as cm", "only the first 10 of its 12 s are kept"]
    upload.fulfill(json={"name": "hop", "seconds": 10, "notes": notes})
    tab.until(lambda: all(note in tab.text("#notice") for note in notes))
    assert not [url for url in tab.requests if "gltf-loader" in url]

    tab.drop(**{"hero.vrm": character(legs=0.6, vrm=True)})
    tab.until(lambda: tab.text("#worn-name") == "hero.vrm")
    tab.page.keyboard.down("w")
    tab.walk(0.5)
    tab.page.keyboard.press("p")  # or it walks on between the two readings below
    tab.pose_scene()
    pelvis = "viewer.view.worn.character.nodes.pelvis.getWorldPosition(viewer.orbit.centre.clone())"
    x, y, z = tab.read(f"[...{pelvis}]")
    assert np.linalg.norm(tab.position - (x, z)) < 0.3 and 0.6 < y < 1
    tab.page.dispatch_event("#take-off", "click")
    tab.until(lambda: tab.read("viewer.view.worn === null"))
    assert tab.errors == []
