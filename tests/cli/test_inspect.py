import json
import shutil

import pytest

from motionserve.core.folders import CACHE_VARIABLE
from motionserve.inference.models import STARTER
from motionserve.motion import Clip, write_clip
from motionserve.styles import write_style
from support.cli import refuses, succeeds
from support.mbstyle import write_mbstyle
from support.poses import gliding_qpos, gliding_style


def test_a_clip_with_what_was_inferred(tmp_path):
    write_clip(Clip.from_qpos(gliding_qpos(31)), tmp_path / "glide.csv")
    report = json.loads(succeeds("inspect", tmp_path / "glide.csv", "--json").stdout)
    assert (report["kind"], report["skeleton"], report["frames"]) == ("clip", "g1skel34", 31)
    assert (report["travel"], report["speed"]) == pytest.approx((0.6, 0.6))
    assert "source_fps" in [note["option"] for note in report["notes"]]

    text = succeeds("inspect", tmp_path / "glide.csv", "--source-fps", 60, "--joints").stdout
    assert "31 frames at 60 FPS" in text
    assert "0.60 m at 1.20 m/s" in text
    assert text.splitlines()[-1].split()[:3] == ["33", "right_hand_roll_skel", "32"]


def test_both_kinds_of_style_with_their_text_kept_as_text(tmp_path):
    style = gliding_style(durations=(6, 7, 8, 12), description="red\x1b[31m")
    write_style(style, tmp_path / "a.style")
    text = succeeds("inspect", tmp_path / "a.style").stdout
    assert "6-8,12 tokens" in text
    assert "red\\x1b[31m" in text
    released = write_mbstyle(tmp_path / "a.mbstyle", style)
    report = json.loads(succeeds("inspect", released, "--json").stdout)
    assert (report["kind"], report["name"], report["frames"]) == ("style", "glide", 12)


def test_a_model_by_name_or_folder_is_verified(tmp_path):
    report = json.loads(succeeds("inspect", "starter", "--json").stdout)
    assert "idle" in [style["name"] for style in report["styles"]]
    copy = shutil.copytree(STARTER, tmp_path / "copy")
    text = succeeds("inspect", copy).stdout
    assert report["identity"] in text
    assert f"{report['parameters']:,}" in text
    (copy / "vq.safetensors").write_bytes(b"damaged")
    assert "SHA-256" in refuses("inspect", copy / "manifest.json")


def test_what_is_not_there_is_not_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "model pull g1" in refuses("inspect", "g1", cwd=tmp_path)
    assert "absent.bvh" in refuses("inspect", tmp_path / "absent.bvh")
    assert "no manifest.json" in refuses("inspect", tmp_path)
