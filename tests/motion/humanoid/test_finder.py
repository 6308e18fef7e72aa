from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import FormatError, InputError, Skeleton, read_clip, write_clip
from motionserve.motion.edit import at_rest
from motionserve.motion.formats import read_figure
from motionserve.motion.geometry.ground import on_ground
from motionserve.motion.humanoid import find_anatomy, find_humanoid
from motionserve.motion.retarget import (
    NotHumanoidError,
    Pairs,
    read_pairs,
    retarget,
    retarget_with_report,
)
from motionserve.motion.skeleton import JointLabels
from motionserve.motion.skeletons import SKELETONS
from support import shared
from support.poses import renamed
from support.rigs import LIMB_PARTS, varied
from support.walks import human_walk

LIMBS = ("left_hip", "left_knee", "left_ankle", "left_shoulder", "left_elbow", "left_wrist")
SAMPLES = {
    "bvh/cmu_daz_10_01.bvh": "lThigh lShin lFoot lShldr lForeArm lHand",
    "bvh/cmu_max_jumping_jacks.bvh": "LeftHip LeftKnee LeftAnkle LeftShoulder LeftElbow LeftWrist",
    "bvh/xsens_tpose.txt": "LeftHip LeftKnee LeftAnkle LeftShoulder LeftElbow LeftWrist",
    "bvh/rokoko_dance.bvh": "LeftUpLeg LeftLeg LeftFoot LeftArm LeftForeArm LeftHand",
    "bvh/momask_generated.bvh": "LeftUpLeg LeftLeg LeftFoot LeftArm LeftForeArm LeftHand",
    "bvh/makehuman_walk_zup.bvh": "UpLeg_L LoLeg_L Foot_L UpArm_L LoArm_L Hand_L",
    "glb/mesh2motion_human.glb": "thigh_l calf_l foot_l upperarm_l lowerarm_l hand_l",
    "glb/CesiumMan.glb": "joint_11 joint_13 joint_15 joint_5 joint_7 joint_9",
    "glb/robot.glb": "UpperLeg.L LowerLeg.L Foot.L UpperArm.L LowerArm.L Palm2.L",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples(name):
    found = find_humanoid(read_clip(shared(f"data/formats/{name}"), animation=0)).names()
    assert [found[part] for part in LIMBS] == SAMPLES[name].split()


@pytest.mark.parametrize("skeleton", ["smplx22", "somaskel30", "somaskel77"])
def test_names_are_not_needed_and_cannot_mislead(skeleton):
    walk = human_walk(skeleton)
    names, expected = walk.skeleton.joint_names, find_humanoid(walk)
    swapped = [
        "my_" + n.lower().replace("left", "@").replace("right", "left").replace("@", "right")
        for n in names
    ]
    for others in (swapped, [f"b{joint}" for joint in range(len(names))]):
        found = find_humanoid(renamed(walk, others))
        assert [found[part] for part in LIMBS] == [expected[part] for part in LIMBS]


def test_a_snake_and_a_horse_are_refused():
    snake = Skeleton("snake", tuple("abcdefgh"), np.arange(-1, 7), np.tile([0, 0, 0.2], (8, 1)))
    parents, offsets = [-1, 0], [[0, 0, 0], [0, 0, 1.2]]
    for body in (0, 1):
        for side in (0.2, -0.2):
            parents += [body, len(parents), len(parents) + 1]
            offsets += [[side, 0, 0], [0, -0.5, 0.05], [0, -0.5, -0.05]]
    horse = Skeleton("horse", tuple("abcdefghijklmn"), np.array(parents), np.array(offsets))
    for creature, reason in ((snake, "pair of legs"), (horse, "not upright")):
        with pytest.raises(NotHumanoidError, match=reason):
            find_humanoid(at_rest(creature))


def test_the_sample_creature_is_refused():
    with pytest.raises(NotHumanoidError, match="more than two pairs"):
        find_humanoid(read_clip(shared("data/formats/htr/egnaro_skel_anim.htr")))


def test_a_file_overrides_parts(tmp_path):
    (path := tmp_path / "pairs.toml").write_text('[source]\nchest = "spine2"\nhead = ""\n')
    found = find_humanoid(human_walk(), read_pairs(path).source).names()
    assert (found["chest"], found["left_knee"]) == ("spine2", "left_knee") and "head" not in found
    with pytest.raises(InputError, match="does not hang beneath"):
        find_humanoid(human_walk(), {"left_elbow": "head"})
    for text, message in (("[source]\nnose = 'a'", "no part 'nose'"), ("version = 2", "version 2")):
        path.write_text(text)
        with pytest.raises(FormatError, match=message):
            read_pairs(path)


def nameless(clip):
    return renamed(clip, (f"b{joint}" for joint in range(len(clip.skeleton))))


def facing_error(clip, body):
    """Degrees between the way that a walk goes and the way that its hips face."""
    positions = clip.positions()
    facing = -1j * on_ground(body.leftward(positions.swapaxes(0, 1))).mean()
    travel = on_ground(positions[-1, body["pelvis"]] - positions[0, body["pelvis"]])
    return abs(np.degrees(np.angle(facing / travel)))


@pytest.mark.parametrize(
    ("name", "limbs"),
    [
        ("kaykit_rig", "hips upperleg.l lowerleg.l foot.l upperarm.l lowerarm.l wrist.l toes.l"),
        ("bunny_rig", "pelvis thigh_l calf_l foot_l upperarm_l lowerarm_l hand_l ball_l"),
    ],
)
def test_stylised_characters_walk_forward(name, limbs, tmp_path):
    figure, character = read_figure(shared(f"data/failing/{name}.glb"))
    result = retarget_with_report(read_clip(shared("data/failing/reference/walk.bvh")), figure)
    assert [result.target.names()[p] for p in ("pelvis", *LIMBS, "left_toe")] == limbs.split()
    write_clip(result.clip, tmp_path / "out.glb", character=character)
    written = read_clip(tmp_path / "out.glb", animation=0)
    assert facing_error(written, find_humanoid(written)) < 10
    assert find_humanoid(written).names() == result.target.names()
    by_shape = find_humanoid(nameless(figure))
    assert [by_shape[p] for p in LIMB_PARTS] == [result.target[p] for p in LIMB_PARTS]


@pytest.mark.parametrize("name", ["bird.glb", "dog.bvh"])
def test_a_bird_and_a_dog_are_refused_with_names_or_without(name):
    clip = read_clip(shared(f"data/failing/{name}"), animation=0)
    for each in (clip, nameless(clip)):
        with pytest.raises(NotHumanoidError, match="is not a humanoid"):
            retarget(each, "g1")


@pytest.mark.parametrize("skeleton", ["smplx22", "somaskel30", "somaskel77"])
@pytest.mark.parametrize("keep_names", [False, True])
def test_a_varied_rig_gives_the_same_pairs_or_asks(skeleton, keep_names):
    body, random = find_humanoid(at_rest(SKELETONS[skeleton])), np.random.default_rng(0)
    answered = 0
    for _ in range(20):
        rig, expected = varied(body, random, keep_names=keep_names)
        asks = find_anatomy(rig).problem is not None
        found = find_humanoid(rig, expected if asks else None).names()
        assert {part: found[part] for part in LIMB_PARTS} == expected
        answered += not asks
    assert answered >= (20 if keep_names else 5)


def toeless():
    """An unnamed figure with straight legs and no feet, which has no front."""
    parents, offsets = [-1, 0, 1], [[0, 0, 0], [0, 0.45, 0], [0, 0.2, 0]]
    for side in (1, -1):
        parents += [0, len(parents), len(parents) + 1, 1, len(parents) + 3, len(parents) + 4]
        offsets += [[0.1 * side, 0, 0], *[[0, -0.4, 0]] * 2, *[[0.25 * side, 0, 0]] * 3]
    names = tuple(f"b{joint}" for joint in range(len(parents)))
    return Skeleton("doll", names, np.array(parents), np.array(offsets))


def test_a_figure_without_a_front_is_asked_about_and_one_joint_answers():
    with pytest.raises(NotHumanoidError, match=r"unclear whether the left_hip.*\[target\]"):
        retarget(human_walk(), toeless())
    for hip, wrist in (("b3", "b8"), ("b9", "b14")):
        result = retarget_with_report(human_walk(), toeless(), pairs=Pairs({}, {"left_hip": hip}))
        assert result.target.names()["left_wrist"] == wrist
        assert find_humanoid(result.clip).names()["left_hip"] == hip  # its knees now tell


def test_a_bone_map_settles_what_shape_cannot():
    bones = ["UpperLeg", "LowerLeg", "Foot", "UpperArm", "LowerArm", "Hand"]
    names = [side + bone for side in ("right", "left") for bone in bones]
    labels = JointLabels({name: f"b{joint}" for joint, name in enumerate(names, 3)})
    assert find_humanoid(at_rest(replace(toeless(), labels=labels))).names()["left_hip"] == "b9"


def test_skin_weights_tell_a_leg_from_its_copy():
    old = SKELETONS["smplx22"]
    legs = np.flatnonzero(old.descendants[[1, 2]].any(axis=0))
    copies = dict(zip(legs, range(22, 30), strict=True))
    parents = [*old.parents, *(copies.get(parent, parent) for parent in old.parents[legs])]
    names = tuple(f"b{joint}" for joint in range(30))
    rig = Skeleton("rig", names, np.array(parents), np.vstack([old.offsets, old.offsets[legs]]))
    with pytest.raises(NotHumanoidError, match="unclear"):
        find_humanoid(at_rest(rig))
    labels = JointLabels(skinned=frozenset(names) - {names[joint] for joint in legs})
    assert find_humanoid(at_rest(replace(rig, labels=labels)))["left_hip"] == 22


def test_names_that_the_feet_contradict_are_announced():
    old = SKELETONS["somaskel30"]
    result = retarget_with_report(human_walk(), replace(old, offsets=old.offsets * [-1, 1, 1]))
    assert "left_hip is 'RightLeg'" in result.notes[0].message
    assert facing_error(result.clip, result.target) < 10


def test_rigifys_deform_bones_stay_together_though_they_hang_on_the_root():
    old = SKELETONS["somaskel30"]
    names = ("root", *(f"DEF-{name}" for name in old.joint_names))
    rest = np.vstack([np.zeros(3), at_rest(old).positions()[0]])
    parents = np.r_[-1, old.parents + 1]
    loose = old.indices(s + n for s in ("Left", "Right") for n in ("Leg", "Shoulder", "Arm")) + 1
    parents[loose] = 0
    labels = JointLabels(skinned=frozenset(names[1:]))
    rig = Skeleton("rig", names, parents, rest - rest[np.maximum(parents, 0)], labels)
    flat, whole = retarget(human_walk(), rig), retarget(human_walk(), old)
    assert np.linalg.norm(flat.positions()[:, 1:] - whole.positions(), axis=-1).max() < 0.06
