import struct

import gguf
import numpy as np
import pytest

from motionserve.core.gguf_file import read_gguf
from motionserve.motion import FormatError
from support.mbstyle import write_gguf

METADATA = {"component": "root", "skeleton": "g1skel34", "format_version": 1}
WEIGHT = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def written(tmp_path, tensors=None, **metadata):
    return write_gguf(tmp_path / "root.gguf", METADATA | metadata, tensors or {"w": WEIGHT})


def test_tensors_keep_their_shapes_and_bfloat16_is_widened(tmp_path):
    halves = (WEIGHT.view(np.uint32) >> 16).astype("<u2").view(np.uint8)
    tensors = {"w": WEIGHT, "half": (halves, gguf.GGMLQuantizationType.BF16)}
    file = read_gguf(written(tmp_path, tensors), "root")
    assert file.metadata["motionbricks.component"] == "root"
    np.testing.assert_array_equal(file.tensors["w"], WEIGHT, strict=True)
    np.testing.assert_array_equal(file.tensors["half"], WEIGHT, strict=True)


def test_a_file_cut_anywhere_is_called_short(tmp_path):
    whole = written(tmp_path).read_bytes()
    for length in range(4, len(whole), 7):
        (path := tmp_path / f"{length}.gguf").write_bytes(whole[:length])
        with pytest.raises(FormatError, match="cut short"):
            read_gguf(path, "root")


def test_a_huge_array_length_ends_at_once(tmp_path):
    path = written(tmp_path, numbers=[7, 8, 9])
    three = struct.pack("<Q3i", 3, 7, 8, 9)
    assert three in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(three, struct.pack("<Q3i", 2**60, 7, 8, 9)))
    with pytest.raises(FormatError, match="cut short or damaged"):
        read_gguf(path, "root")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"", "is empty"),
        (b"<!doctype html>", "a web page"),
        (b"PK\x03\x04", "not a GGUF file"),
        (b"GGUF\0\0\0\3", "little-endian"),
    ],
)
def test_other_content_is_named(tmp_path, content, message):
    (tmp_path / "x.gguf").write_bytes(content)
    with pytest.raises(FormatError, match=message):
        read_gguf(tmp_path / "x.gguf", "root")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"component": "pose"}, "component 'pose', not 'root'"),
        ({"skeleton": "somaskel30"}, "skeleton 'somaskel30'"),
        ({"format_version": 2}, "format 2.*Upgrade"),
    ],
)
def test_the_wrong_kind_of_file_is_named(tmp_path, metadata, message):
    with pytest.raises(FormatError, match=message):
        read_gguf(written(tmp_path, **metadata), "root")


def test_other_models_quantised_tensors_and_missing_files(tmp_path):
    with pytest.raises(FormatError, match="of 'llama'"):
        read_gguf(write_gguf(tmp_path / "l.gguf", {}, {"w": WEIGHT}, "llama"), "root")
    blocks = np.zeros((1, 34), np.uint8), gguf.GGMLQuantizationType.Q8_0
    with pytest.raises(FormatError, match=r"quantised \(Q8_0\)"):
        read_gguf(written(tmp_path, {"w": blocks}), "root")
    with pytest.raises(FormatError, match="Cannot read"):
        read_gguf(tmp_path / "absent.gguf", "root")
