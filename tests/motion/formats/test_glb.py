import base64
import json
import pickle

import numpy as np
import pytest

from motionserve.motion import FormatError, g1, read_clip, read_clip_file, write_clip
from motionserve.motion.formats import AnimationChoiceError, list_animations
from motionserve.motion.geometry import rotations
from support.motion_files import (
    Gltf,
    assert_same_motion,
    human,
    inferred,
    join_glb,
    refusal,
    robot,
    split_glb,
)

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]


def slider(times=(0, 1), values=((0, 0, 0), (1, 0, 0)), interpolation="LINEAR"):
    nodes = {"name": "base", "children": [1]}, {"name": "tip", "translation": [0, 1, 0]}
    return Gltf(*nodes).animate(0, "translation", times, values, interpolation)


@pytest.mark.parametrize(
    ("interpolation", "values", "expected"),
    [
        ("LINEAR", [0, 8], [0, 2, 4, 6, 8]),
        ("STEP", [0, 8], [0, 0, 0, 0, 8]),
        ("CUBICSPLINE", [9, 0, 0, 12, 8, 9], np.linspace(0, 2, 5) ** 3),
    ],
)
def test_all_three_interpolations(tmp_path, interpolation, values, expected):
    gltf = slider([1, 3], np.outer(values, [1, 0, 0]), interpolation)
    clip = read_clip(gltf.save(tmp_path / "a.glb"), source_fps=2)
    np.testing.assert_allclose(clip.root_translation[:, 0], expected)


def test_a_transform_above_the_root_is_applied_and_is_no_joint(tmp_path):
    """As Mixamo's characters come out of Blender: in centimetres, lying down, and stood up."""
    armature = {"children": [1], "scale": [0.01] * 3, "rotation": [0.5**0.5, 0, 0, 0.5**0.5]}
    hips = {"name": "hips", "children": [2], "translation": [0, 0, -100]}
    head = {"name": "head", "translation": [0, 0, -60]}
    gltf = Gltf(armature, hips, head, skins=[{"joints": [2, 1]}])
    gltf.animate(0, "translation", [0, 1], [[0, 0, 0], [2, 0, 0]])
    clip = read_clip(gltf.save(tmp_path / "a.glb"), source_fps=1)
    assert clip.skeleton.joint_names == ("hips", "head")
    np.testing.assert_allclose(clip.skeleton.offsets[1], [0, 0.6, 0], atol=1e-9)
    np.testing.assert_allclose(clip.positions()[1], [[2, 1, 0], [2, 1.6, 0]], atol=1e-9)


def with_animations(path, **heights):
    """Each animation lifts the base to its height in two seconds."""
    gltf = slider()
    gltf.json["animations"].clear()
    for name, height in heights.items():
        gltf.json["animations"].append({"name": name, "channels": [], "samplers": []})
        gltf.animate(0, "translation", [0, 2], [[0, 0, 0], [0, height, 0]])
    return gltf.save(path)


def test_an_animation_is_chosen_by_name_or_index(tmp_path):
    path = with_animations(tmp_path / "a.glb", Walk=1, Jump=5)
    assert read_clip_file(path, animation=0).animations == ("Walk", "Jump")
    for choice in ("Jump", "jump", "1", 1):
        assert read_clip(path, animation=choice).root_translation[-1].tolist() == [0, 5, 0]
    assert "Choose from: 'Walk' (2.00 s), 'Jump' (2.00 s)" in refusal(path, animation="Run")


def test_a_choice_that_matters_is_asked_for(tmp_path):
    path = with_animations(tmp_path / "a.glb", Pose=0, Walk=1, Jump=5)
    assert [(a.name, a.moves) for a in list_animations(path)][:2] == [("Pose", 0), ("Walk", 1)]
    with pytest.raises(AnimationChoiceError) as raised:
        read_clip(path)
    error = pickle.loads(pickle.dumps(raised.value))  # as it leaves a worker
    assert [(a.name, a.seconds) for a in error.animations] == [("Walk", 2), ("Jump", 2)]
    assert str(error).endswith("'Walk' (2.00 s), 'Jump' (2.00 s). Choose one with --animation.")
    assert error.remedy.option == "animation" and "--" not in error.reason


def test_a_pose_at_the_front_is_passed_over(tmp_path):
    file = read_clip_file(with_animations(tmp_path / "a.glb", Pose=0, Jump=5))
    assert inferred(file)["animation"] == "Jump" and file.clip.root_translation[-1, 1] == 5


@pytest.mark.parametrize(("times", "extras"), [([0, 60], {"fps": 10000}), ([0, 2e-4, 60], {})])
def test_a_few_keys_never_become_thousands_of_frames_a_second(tmp_path, times, extras):
    gltf = slider(times, np.outer(times, [1, 0, 0]))
    gltf.json["extras"] = extras
    assert len(read_clip(gltf.save(tmp_path / "a.glb"))) == 1801


@pytest.mark.parametrize(
    ("times", "fps", "frames"),
    [
        (np.arange(1, 50) / 24, 24, 49),
        (np.round(np.arange(50) / 60, 4), 60, 50),
        (np.arange(500) * 1001 / 30000, 30000 / 1001, 500),
        (np.array([0, 1, 2, 7, 30]) / 25, 25, 31),
        (np.array([0, 5, 13]) / 24, 24, 14),
        ([0, 2], 30, 61),
        (3000 + np.arange(500) / 120, 120, 500),
    ],
)
def test_the_rate_is_the_one_that_the_keys_lie_on(tmp_path, times, fps, frames):
    values = np.outer(np.arange(len(times)), [1, 0, 0])
    file = read_clip_file(slider(times, values).save(tmp_path / "a.glb"))
    assert (inferred(file)["source_fps"], len(file.clip)) == (fps, frames)
    assert set(range(len(times))) <= set(file.clip.root_translation[:, 0])


def test_strided_normalised_and_sparse_accessors(tmp_path):
    gltf = slider().animate(0, "rotation", [0, 1], np.zeros((2, 4)))
    shorts = np.rint(np.array([[0, 0, 0, 1, 1, 1], [*QUARTER_TURN, 1, 1]]) * 32767).astype("<i2")
    view = gltf.view(shorts.tobytes(), byteStride=12)
    gltf.json["accessors"][3] |= {"bufferView": view, "componentType": 5122, "normalized": True}
    del gltf.json["accessors"][1]["bufferView"]
    gltf.json["accessors"][1]["sparse"] = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\x01"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.array([0, 0, 7], "<f4").tobytes())},
    }
    tip = read_clip(gltf.save(tmp_path / "a.glb"), source_fps=1).positions()[:, 1]
    np.testing.assert_allclose(tip, [[0, 1, 0], [-1, 0, 7]], atol=1e-6)


def test_gltf_with_its_buffer_embedded_or_beside_it(tmp_path):
    write_clip(clip := human(), tmp_path / "a.glb")
    gltf, binary = split_glb((tmp_path / "a.glb").read_bytes())
    (folder := tmp_path / "model").mkdir()
    for each in (tmp_path, folder):
        (each / "my data.bin").write_bytes(binary)

    def saved(uri):
        gltf["buffers"][0]["uri"] = uri
        (path := folder / "a.gltf").write_text(json.dumps(gltf))
        return path

    embedded = f"data:application/octet-stream;base64,{base64.b64encode(binary).decode()}"
    assert_same_motion(read_clip(saved(embedded)), clip)
    assert_same_motion(read_clip(saved("my%20data.bin")), clip)
    assert "same folder" in refusal(saved("../my%20data.bin"))


def test_kimodos_glb_both_ways(tmp_path):
    write_clip(clip := robot(), path := tmp_path / "animation.glb", dialect="kimodo")
    gltf, binary = split_glb(path.read_bytes())
    assert "kimodo" in gltf["asset"]["generator"].lower()
    assert gltf["extras"] == {"skeleton": "g1skel34", "fps": 30, "rotation_order": "xyzw"}
    assert tuple(node["name"] for node in gltf["nodes"]) == g1.SKELETON.joint_names
    assert gltf["nodes"][0].keys() == {"name", "children"}
    assert not {"meshes", "skins"} & gltf.keys()
    assert len(gltf["animations"][0]["channels"]) == 35

    del gltf["accessors"][0]["min"], gltf["accessors"][0]["max"]  # as kimodo.cpp writes it
    path.write_bytes(join_glb(gltf, binary))
    file = read_clip_file(path)
    assert (file.format, file.notes) == ("Kimodo GLB", ())
    np.testing.assert_allclose(file.clip.qpos(), clip.qpos(), atol=1e-6)
    with pytest.raises(FormatError, match="4 to 18,000 frames"):
        write_clip(robot(3), path, dialect="kimodo")


def test_rotations_never_flip_sign_between_keys(tmp_path):
    clip = human()
    clip.local_rotation_xyzw[::2] *= -1
    write_clip(clip, path := tmp_path / "a.glb")
    keys = read_clip(path).local_rotation_xyzw
    np.testing.assert_array_equal(keys, rotations.continuous(keys))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda g: g["accessors"][1].update(count=9), "accessor 1: its 9 keys do not fit"),
        (lambda g: g["accessors"][1].update(count=1), "accessor 1 has 1 values for the 2"),
        (lambda g: g["accessors"][1].update(count=2**39), "accessor 1: it must hold 1 to"),
        (lambda g: g["accessors"][1].update(type="VEC4"), "accessor 1: it holds 'VEC4'"),
        (lambda g: g["accessors"][0].update(bufferView=7), "accessor 0: it refers to buffer view"),
        (
            lambda g: g["bufferViews"][1].update(extensions={"EXT_meshopt_compression": {}}),
            "meshopt",
        ),
        (lambda g: g["nodes"][1].update(children=[0]), "loop"),
        (lambda g: g["nodes"][1].update(children=[1]), "node 1 has two parents"),
        (lambda g: g["nodes"][1].update(rotation=[0, 0, 0, 0]), "rotation of node 1"),
        (lambda g: g["nodes"][1].update(translation="up"), "nodes.1.translation"),
        (lambda g: g.update(animations=[]), "no animation"),
        (lambda g: g["asset"].update(version="1.0"), "Export it as 2.0"),
    ],
)
def test_damage_is_refused_by_accessor_or_node(tmp_path, damage, cause):
    damage((gltf := slider()).json)
    assert cause in refusal(gltf.save(tmp_path / "a.glb"))


def test_bad_keys_are_refused_by_accessor(tmp_path):
    path = tmp_path / "a.glb"
    assert "accessor 0: time runs backwards at key 1" in refusal(slider([1, 0]).save(path))
    assert "accessor 1 has NaN" in refusal(slider(values=[[0] * 3, [np.nan] * 3]).save(path))
    assert "over the limit" in refusal(slider([0, 1e9]).save(path))
    path.write_bytes(slider().save(path).read_bytes()[:-10])
    assert "cut short" in refusal(path)


def two_limbs(**parts):
    arm = {"name": "arm", "translation": [1, 0, 0], "children": [2]}
    leg = {"name": "leg", "translation": [0, -1, 0], "children": [4]}
    hand, foot = ({"name": name, "translation": [0, 0, 1]} for name in ("hand", "foot"))
    return Gltf({"name": "hips", "children": [1, 3]}, arm, hand, leg, foot, **parts)


@pytest.mark.parametrize("parts", [{}, {"skins": [{"joints": [0, 1, 2, 3, 4]}]}])
def test_every_animation_has_the_same_skeleton(tmp_path, parts):
    gltf = two_limbs(**parts).animate(1, "rotation", [0, 1], [[0, 0, 0, 1], QUARTER_TURN])
    gltf.json["animations"].append({"channels": [], "samplers": []})
    path = gltf.animate(3, "translation", [0, 1], [[0, -2, 0]] * 2).save(tmp_path / "a.glb")
    waving, stretched = (read_clip(path, animation=index) for index in (0, 1))
    assert len(waving.skeleton) == 5 and waving.skeleton.matches(stretched.skeleton)
    assert stretched.positions()[0, 4].tolist() == [0, -2, 1]


@pytest.mark.parametrize(
    "extensions",
    [
        {"VRM": {"humanoid": {"humanBones": [{"bone": "leftThumbProximal", "node": 4}]}}},
        {"VRMC_vrm": {"humanoid": {"humanBones": {"leftThumbMetacarpal": {"node": 4}}}}},
        {"VRMC_vrm_animation": {"humanoid": {"humanBones": {"leftThumbMetacarpal": {"node": 4}}}}},
    ],
)
def test_a_bone_that_vrm_names_is_kept_and_labelled(tmp_path, extensions):
    gltf = two_limbs(extensions=extensions, skins=[{"joints": [0, 3]}])
    gltf.animate(0, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    clip = read_clip(gltf.save(tmp_path / "a.glb"))
    assert clip.skeleton.labels.bones == {"leftThumbMetacarpal": "foot"}
    write_clip(clip, tmp_path / "a.npz")
    assert read_clip(tmp_path / "a.npz").skeleton.labels == clip.skeleton.labels


def test_the_joints_that_move_a_mesh_are_labelled(tmp_path):
    write_clip(clip := human(), path := tmp_path / "a.glb")
    gltf, binary = split_glb(path.read_bytes())
    gltf["nodes"][0]["name"] = "unknown"
    gltf["nodes"][0]["children"].append(len(gltf["nodes"]))
    gltf["skins"][0]["joints"].append(len(gltf["nodes"]))
    gltf["nodes"].append({"name": "control", "translation": [1, 0, 0]})
    path.write_bytes(join_glb(gltf, binary))
    skeleton = read_clip(path).skeleton
    assert "control" in set(skeleton.joint_names) - skeleton.labels.skinned
    assert clip.skeleton.joint_names[1] in skeleton.labels.skinned
