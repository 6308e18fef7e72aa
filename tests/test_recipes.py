"""docs/recipes.md, run as it stands, and the links between the pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import support
from motionserve.deployments.settings import load_settings
from motionserve.motion import read_clip
from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(title, language):
    section = (
        (REPOSITORY / "docs/recipes.md")
        .read_text("utf-8")
        .split(f"## {title}\n")[1]
        .split("\n## ")[0]
    )
    (block,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return block


def run(title, language, folder, url=""):
    code = blocks(title, language).replace("http://127.0.0.1:8000", url.rstrip("/"))
    command = (
        [sys.executable, "-c", code]
        if language == "python"
        else ["bash", "-eo", "pipefail", "-c", code]
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_game_client_arrives_after_its_collision(service, tmp_path):
    assert re.fullmatch(
        r"standing at x .0\.0, z \+1\.5\n", run("A game client", "python", tmp_path, service.url)
    )


def test_the_robot_reads_its_speed(service, tmp_path):
    said = run("A robot pipeline", "python", tmp_path, service.url)
    assert float(said.split()[2]) == pytest.approx(0.6, abs=0.25)


def test_the_robots_reference_ends_at_its_goal(tmp_path):
    assert "slide" in run("A robot pipeline", "sh", tmp_path)
    np.testing.assert_allclose(
        read_clip(tmp_path / "reference.npz").root_translation[-1, ::2], (2, 1), atol=1e-3
    )


def test_the_python_on_the_robots_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (REPOSITORY / "docs/robots.md").read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, {})
    assert len(list(tmp_path.glob("walks/*.npz"))) == 8


def test_the_animator_gets_a_shot_and_a_picture(tmp_path):
    (tmp_path / "keys.json").write_text(blocks("An animator", "json"))
    run("An animator", "sh", tmp_path)
    shot = read_clip(tmp_path / "shot.glb")
    assert (len(shot.skeleton), len(shot)) == (22, 166)
    assert (tmp_path / "shot.png").read_bytes().startswith(b"\x89PNG")


def test_the_operators_settings_load_and_the_probes_answer(service, tmp_path):
    support.program("curl")
    (tmp_path / "serve.yaml").write_text(blocks("An operator", "yaml"))
    assert load_settings(file=tmp_path / "serve.yaml").sessions.max_active == 20
    assert "motionserve_active_sessions " in run("An operator", "sh", tmp_path, service.url)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_manual_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            ], (name, anchor)
