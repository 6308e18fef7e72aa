"""Past a limit, a file is refused before memory is spent on it. Within them, memory is linear."""

import gzip
import io
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest

from motionserve.core import file_reader
from motionserve.motion import FormatError, read_clip, write_clip
from motionserve.motion.formats import rows
from support.motion_files import Gltf, human, refusal, robot

JOINT = "JOINT a\n{\nOFFSET 0 1 0\n"


def bvh(inside="", frames="0\n"):
    root = "HIERARCHY\nROOT r\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\n"
    return f"{root}{inside}}}\nMOTION\nFrames: 1\nFrame Time: 0.1\n{frames}".encode()


@contextmanager
def memory():
    """Yields a function that gives the most bytes that have been in use."""
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def zipped(shape, size):
    archive = zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED)
    with archive, archive.open("qpos.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(size))
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bvh((JOINT + "}\n") * 1024), "more than 1,024 joints"),
        (lambda: bvh(JOINT * 129 + "}\n" * 129), "deeper than the limit of 128"),
        (lambda: bvh(frames="0\n" * 1_000_001), "frames"),
        (lambda: bvh((JOINT + "}\n") * 1000, "0\n" * 50_000), "frames"),
        (lambda: gzip.compress(bytes(2**20)) * 3000, "200 times its size"),
        (lambda: zipped((150_000, 36), 150_000 * 36 * 8), "200 times its size"),
        (lambda: zipped((10**9, 36), 100), "cut short of its shape"),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(tmp_path, make, cause):
    (path := tmp_path / "file").write_bytes(make())
    with memory() as peak:
        assert cause in refusal(path)
        assert peak() < 50e6


def test_a_huge_file_is_not_even_read(tmp_path):
    with (path := tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(file_reader.MAX_BYTES + 1)
    assert "larger than the limit of 2,048 MiB" in refusal(path)


def test_a_small_glb_cannot_ask_for_much(tmp_path):
    def animated(nodes, seconds=1):
        gltf = Gltf(*nodes).animate(0, "translation", [0, seconds], np.eye(3)[:2])
        return gltf.save(tmp_path / "a.glb")

    assert "deeper" in refusal(animated([*({"children": [n + 1]} for n in range(5000)), {}]))
    assert "1,024 joints" in refusal(animated([{"children": [*range(1, 2001)]}, *[{}] * 2000]))
    assert "times joints" in refusal(animated([{"children": [*range(1, 101)]}, *[{}] * 100], 2e4))


def test_resampling_past_the_limit_is_refused(tmp_path):
    with pytest.raises(FormatError, match="over the limit"):
        write_clip(human(fps=0.01), tmp_path / "a.npz", fps=10_000)


@pytest.mark.parametrize("suffix", [".bvh", ".htr", ".glb", ".npz", ".csv"])
def test_memory_grows_linearly(tmp_path, suffix):
    def reading_peak(frames):
        write_clip(robot(frames), path := tmp_path / f"a{suffix}")
        with memory() as peak:
            assert len(read_clip(path)) == frames
            return peak()

    reading_peak(2)
    assert reading_peak(2000) < 4.2 * reading_peak(500)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".bvh", ".htr", ".glb", ".npz", ".csv"])
def test_writing_takes_little_more_memory_than_the_clip(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(rows, "frame_blocks", lambda *_: ())  # formatting is slow to trace
    write_clip(robot(2), path := tmp_path / f"a{suffix}")
    clip = robot(60_000)
    with memory() as peak:
        write_clip(clip, path)
        assert peak() < 0.85 * clip.local_rotation_xyzw.nbytes
