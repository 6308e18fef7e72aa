import numpy as np
import pytest

from motionserve.motion import FormatError, InputError, Skeleton, read_clip
from motionserve.motion.edit import at_rest
from motionserve.motion.humanoid import find_humanoid
from motionserve.motion.retarget import NotHumanoidError, read_pairs
from support import shared
from support.poses import renamed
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
    for creature, reason in ((snake, "pair of legs"), (horse, "never upright")):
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
