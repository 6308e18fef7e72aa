"""The manual's snippets and the examples, run as they stand, and the links between the pages."""

import re
import runpy
import shutil
from unittest import mock

import numpy as np
import pytest
import yaml

from motionserve.motion import read_clip
from support import REPOSITORY, snippets
from support.samples import write_samples

PAGES = [
    *(REPOSITORY / name for name in ("README.md", "CONTRIBUTING.md", "examples/README.md")),
    *sorted((REPOSITORY / "docs").rglob("*.md")),
]
WITH_BLOCKS = [page for page in PAGES if snippets.blocks_of(page)]

PRINTS = {
    "directing.md": r"standing at x .0\.0, z \+1\.5\n",
    "hosting.md": r"motionserve_active_sessions \d",
    "protocol.md": r'"type": ?"chunk"',
    "robots.md": r"walking at 0\.[4-8] m/s",
}
"""What a page's snippets must print, besides ending well."""

PLACES = {
    "tutorial.md": ("reference.npz", -1, (2, 1)),
    "directing.md": ("shot.glb", 120, (1.2, 2.5)),
}
"""A file that a page's snippets write, a frame of it, and the root's (x, z) in that frame."""


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: str(p.relative_to(REPOSITORY)))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("samples"))
    return folder


@each(PAGES)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
            assert anchor in anchors, (name, anchor)


def test_the_index_and_the_site_list_every_page():
    index = (REPOSITORY / "docs/index.md").read_text("utf-8")
    site = str(yaml.safe_load((REPOSITORY / "mkdocs.yml").read_text("utf-8"))["nav"])
    for page in (REPOSITORY / "docs").rglob("*.md"):
        name = page.relative_to(REPOSITORY / "docs").as_posix()
        assert f"docs/{name}" in site and (name == "index.md" or f"({name})" in index), name


@each(WITH_BLOCKS)
def test_every_block_parses_and_every_saved_file_is_used(page):
    blocks = snippets.blocks_of(page)
    for number, block in enumerate(blocks, 1):
        snippets.check(block)
        if block.mark == "file":
            assert any(block.value in later.code for later in blocks[number:]), block.place


@pytest.mark.slow
@each(WITH_BLOCKS)
def test_the_snippets_run(page, samples, service, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
    monkeypatch.setenv("MOTIONSERVE_DATA_DIR", str(tmp_path / "data"))
    for block in snippets.blocks_of(page):
        snippets.run(block, service.url)
    assert re.search(PRINTS.get(page.name, ""), capsys.readouterr().out)
    if page.name in PLACES:
        name, frame, place = PLACES[page.name]
        np.testing.assert_allclose(read_clip(name).root_translation[frame, ::2], place, atol=0.01)


def test_each_example_is_under_20_lines():
    for path in (REPOSITORY / "examples").rglob("*.*"):
        if path.suffix not in (".md", ".pyc"):
            assert len(path.read_text("utf-8").splitlines()) < 20, path


@pytest.mark.slow
def test_the_mujoco_player_poses_the_robot_up_to_its_goal():
    with mock.patch("mujoco.viewer.launch_passive") as window, mock.patch("time.sleep"):
        example = runpy.run_path(str(REPOSITORY / "examples/mujoco_player.py"))
    assert window.return_value.__enter__.return_value.sync.call_count == len(example["clip"])
    np.testing.assert_allclose(example["data"].xpos[1, :2], (3, 2), atol=0.01)


@pytest.mark.slow
def test_the_data_set_example_loads_its_clips(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(REPOSITORY / "examples/dataset.py"))
    assert len(re.findall(r"\(\d{3}, 29\) \(\d{3}, 30, 3\)", capsys.readouterr().out)) == 8
