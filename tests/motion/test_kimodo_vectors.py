"""Every vector recorded from Kimodo, within the tolerance recorded with it."""

import numpy as np
import pytest

from motionserve.motion import Clip, dynamics, g1, metrics, smoothing, soma
from motionserve.motion.geometry import rotations
from motionserve.motion.kimodo_qpos import kimodo_qpos
from motionserve.motion.representations import Constraint, KimodoRepresentation, TmrRepresentation
from motionserve.motion.skeletons import SKELETONS, joint_groups
from support.kimodo import assert_within, recorded_skeleton, vectors

WITH_FEATURES = pytest.mark.parametrize("name", ["g1skel34", "somaskel30"])


@pytest.mark.parametrize("name", SKELETONS)
def test_skeletons(name):
    skeleton, recorded = SKELETONS[name], recorded_skeleton(name)
    assert list(skeleton.joint_names) == recorded["joint_names"]
    assert skeleton.parents.tolist() == recorded["parents"]
    assert_within(skeleton.rest_positions() + skeleton.offsets[0], recorded["neutral_joints"], 1e-6)
    groups, names = joint_groups(skeleton), np.array(skeleton.joint_names)
    assert names[[groups.right_hip, groups.left_hip]].tolist() == recorded["hip_joint_names"]
    for group in ("left_foot", "right_foot", "left_hand", "right_hand"):
        assert names[getattr(groups, group)].tolist() == recorded[f"{group}_joint_names"]


def test_rest_poses_subsets_and_hinges():
    full, robot = recorded_skeleton("somaskel77"), recorded_skeleton("g1skel34")
    assert soma.SUBSET.tolist() == recorded_skeleton("somaskel30")["indices_in_somaskel77"]
    assert_within(soma.NATIVE_FRAMES, full["standard_tpose_global_rot_offsets"], 1e-5)
    assert_within(soma.RELAXED_HANDS, full["relaxed_hands_rest_pose"], 1e-5)
    assert_within(soma.NATIVE.rest_positions(), full["bvh_neutral_joints"], 1e-6)
    at_zero = g1.qpos_to_local_xyzw(np.eye(36)[3])
    assert_within(rotations.xyzw_to_matrix(at_zero), robot["rest_pose_local_rot"], 1e-5)
    assert g1.HINGE_JOINTS.tolist() == [hinge["skeleton_index"] for hinge in robot["hinges"]]
    assert g1.HINGE_AXES.tolist() == [hinge["axis_skeleton"] for hinge in robot["hinges"]]
    assert g1.HINGE_LIMITS.tolist() == [hinge["limits_rad"] for hinge in robot["hinges"]]


@pytest.mark.parametrize("name", SKELETONS)
@pytest.mark.parametrize("copies", [1, 5])  # few poses and many take different loops
def test_forward_kinematics(name, copies):
    skeleton = SKELETONS[name]
    v = {key: np.stack([value] * copies) for key, value in vectors("fk", f"{name}.").items()}
    root, local = v["in.root_positions"], v["in.local_rots"]
    positions, world = skeleton.forward_kinematics(root, local)
    assert_within(positions, v["out.posed_joints"], 1e-5)
    assert_within(world, v["out.global_rots"], 1e-5)
    at_origin = skeleton.forward_kinematics(np.zeros(3), local)[0]
    assert_within(at_origin, v["out.posed_joints_norootpos"], 1e-5)
    assert_within(skeleton.local_rotations(v["out.global_rots"]), v["out.global_to_local"], 1e-5)
    assert_within(skeleton.positions_from_global(root, world), v["out.posed_joints"], 1e-5)

    xyzw = rotations.matrix_to_xyzw(local).astype(np.float32)
    positions, world = skeleton.forward_kinematics_xyzw(root, xyzw)
    assert_within(positions, v["out.posed_joints"], 1e-5)
    assert_within(rotations.xyzw_to_matrix(world), v["out.global_rots"], 1e-5)
    if name == "smplx22":
        shifted = skeleton.forward_kinematics(root + skeleton.offsets[0], local)[0]
        assert_within(shifted, v["out.posed_joints_root_not_global"], 1e-5)


def test_soma():
    v = vectors("soma")
    for convert in (soma.to_standard_tpose, soma.from_standard_tpose):
        local, out = convert(v["in.local_rots77"]), f"out.{convert.__name__}"
        assert_within(local, v[f"{out}.local_rots"], 1e-5)
        assert_within(soma.FULL.global_rotations(local), v[f"{out}.global_rots"], 1e-5)
    assert_within(soma.to_small(v["in.local_rots77"]), v["out.from77.local_rots"], 1e-5)
    assert_within(soma.to_full(v["in.local_rots30"]), v["out.to77.local_rots"], 1e-5)
    small = Clip(soma.SMALL, v["in.root_positions"], rotations.matrix_to_xyzw(v["in.local_rots30"]))
    assert_within(soma.resized(small).positions(), v["out.to77.posed_joints"], 1e-5)


@WITH_FEATURES
def test_kimodo_representation(name):
    v, kimodo = vectors(f"kimodo_rep_{name}"), KimodoRepresentation(SKELETONS[name], upstream=True)
    motion = kimodo.skeleton.forward_kinematics(v["in.root_positions"], v["in.local_rots"])
    features = v["out.features"]
    assert_within(kimodo.encode(*motion), features, 5e-4)
    decoded = kimodo.decode(features)
    results = {
        "rotate": kimodo.rotate(features, v["in.angle"]),
        "rotate_to": kimodo.rotate_to(features, v["in.target_angle"]),
        "translate_2d": kimodo.translate(features, v["in.translation_2d"]),
        "canonicalize": kimodo.canonicalize(features),
        "local_root": kimodo.local_root(features),
        "inverse.global_root_heading": kimodo.layout.view(features, "heading_cos_sin"),
        "inverse.global_rot_mats": decoded.global_rotations,
        "inverse.local_rot_mats": decoded.local_rotations,
        "inverse.posed_joints": decoded.positions,
        "inverse.posed_joints_from_positions": (
            kimodo.decode(features, joints_from="positions").positions
        ),
        "inverse.root_positions": decoded.root_translation,
        "inverse.smooth_root_pos": kimodo.root_position(features),
        "inverse.foot_contacts": decoded.contacts,
    }
    for key in v.keys() - {"out.features"}:
        if key.startswith("out."):
            assert_within(results[key.removeprefix("out.")], v[key], 2e-5)


@WITH_FEATURES
def test_tmr_representation(name):
    v, skeleton = vectors(f"tmr_rep_{name}"), SKELETONS[name]
    theirs, ours = TmrRepresentation(skeleton, upstream=True), TmrRepresentation(skeleton)
    features = v["out.features"]
    posed = skeleton.forward_kinematics(v["in.root_positions"], v["in.local_rots"])[0]
    assert_within(theirs.encode(posed), features, 1e-4)
    assert_within(theirs.encode(v["in.posed_joints"]), features, 1e-4)
    assert_within(theirs.rotate(features, v["in.angle"]), v["out.rotate"], 1e-4)
    assert_within(theirs.translate(features, v["in.translation_2d"]), v["out.translate_2d"], 1e-4)
    assert_within(theirs.canonicalize(features), v["out.canonicalize"], 1e-4)
    assert_within(theirs.decode(features).positions, v["derived.inverse.posed_joints"], 1e-4)

    facing_forward = v["derived.features_heading_removed"]
    assert_within(ours.encode(v["in.posed_joints"]), facing_forward, 1e-4)
    assert_within(ours.decode(facing_forward).positions, v["derived.inverse.posed_joints"], 1e-4)


@WITH_FEATURES
@pytest.mark.parametrize("kind", ["root2d", "fullbody", "end_effector"])
def test_conditions(name, kind):
    v = vectors(f"conditions_{name}", f"{kind}.")
    fields = {"smooth_root_2d": "root_xz", "root_y_pos": "root_height"}
    constraints = []
    for key, data in vectors(f"conditions_{name}", f"{kind}.in.data.").items():
        index = v[f"in.index.{key}"]
        if key == "global_root_heading":
            constraints.append(Constraint(index, heading=np.arctan2(data[:, 1], data[:, 0])))
        elif key in fields:
            constraints.append(Constraint(index, **{fields[key]: data}))
        else:
            field = "positions" if key == "global_joints_positions" else "rotations"
            for (frame, joint), value in zip(index, data, strict=True):
                constraints.append(Constraint([frame], **{field: {joint: [value]}}))
    observed, mask = KimodoRepresentation(SKELETONS[name]).conditions(constraints, 48)
    assert_within(observed, v["out.observed"], 1e-6)
    np.testing.assert_array_equal(mask, v["out.mask"], strict=True)


@WITH_FEATURES
@pytest.mark.parametrize("kind", ["fullbody", "end_effector"])
def test_conditions_from_whole_poses(name, kind):
    v, motion = vectors(f"conditions_{name}", f"{kind}."), vectors(f"kimodo_rep_{name}")
    skeleton, frames, root_xz = (
        SKELETONS[name],
        v["in.index.root_y_pos"],
        v["in.data.smooth_root_2d"],
    )
    positions, world = skeleton.forward_kinematics(
        motion["in.root_positions"][frames], motion["in.local_rots"][frames]
    )
    if kind == "fullbody":
        constraint = Constraint.full_body(skeleton, frames, positions, root_xz=root_xz)
    else:
        names = ["left_hand", "right_foot"]
        constraint = Constraint.end_effectors(
            skeleton, frames, positions, world, names, root_xz=root_xz
        )
    observed, mask = KimodoRepresentation(skeleton).conditions([constraint], 48)
    assert_within(observed, v["out.observed"], 1e-5)  # the tolerance of forward kinematics
    np.testing.assert_array_equal(mask, v["out.mask"])


@WITH_FEATURES
def test_foot_contacts(name):
    v, groups = vectors("foot_contacts", f"{name}."), joint_groups(SKELETONS[name])
    positions, feet = v["in.positions"], groups.foot_points
    velocities = dynamics.velocity(positions, 30, axis=0)
    assert_within(velocities, v["in.velocity"], 1e-4)
    heading = dynamics.hip_heading(positions[:, groups.left_hip], positions[:, groups.right_hip])
    assert_within(heading, v["out.heading_angle"], 1e-4)
    for kind in ("default", "loose"):
        speed, height = v[f"in.thresholds_{kind}"]
        found = dynamics.foot_contacts(
            positions[:, feet], velocities[:, feet], speed=speed, height=height
        )
        np.testing.assert_array_equal(found, v[f"out.contacts_{kind}"])


@pytest.mark.parametrize("case", ["g1_clip", "g1_window", "soma_clip", "soma_window"])
def test_smooth_root(case):
    v = vectors("smoothing", f"root.{case}.")
    assert_within(smoothing.smooth_root(v["in"], upstream=True), v["out"], 5e-4)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("default", {}),
        ("pinned", {}),
        ("circle", {"unit_length": True}),
        ("weighted", {"position_weight": 0.01, "relaxation": 1.0, "iterations": 100}),
    ],
)
def test_smooth_signal(case, options):
    v = vectors("smoothing", f"signal.{case}.")
    smooth = smoothing.smooth_signal(v["in.x"], v["in.margins"], upstream=True, **options)
    assert_within(smooth, v["out"], 5e-4)


@pytest.mark.parametrize("case", ["open", "loop"])
def test_one_level_of_the_smoother(case):
    v = vectors("smoothing", f"smoother.{case}.")
    smooth = smoothing.refine(v["in.targets"], v["in.margins"], v["in.x0"], loop=case == "loop")
    assert_within(smooth, v["out"], 5e-4)


def test_g1_qpos():
    v = vectors("g1_qpos")
    root, local = v["in.root_positions"], v["in.local_rots"]
    for key, rest_zero in (("out.qpos", False), ("out.qpos_rest_zero", True)):
        qpos = kimodo_qpos(root, local, rest_zero=rest_zero)
        qpos[:, 3:7] *= np.sign((qpos[:, 3:7] * v[key][:, 3:7]).sum(-1, keepdims=True))
        assert_within(qpos, v[key], 1e-5)
    assert_within(g1.SKELETON.forward_kinematics(root, local)[0], v["out.posed_joints"], 1e-5)

    clip = Clip.from_qpos(v["out.qpos"])
    on_hinges = rotations.xyzw_to_matrix(clip.local_rotation_xyzw)
    assert_within(on_hinges, v["derived.local_rots_from_qpos"], 1e-5)
    assert_within(clip.positions(), v["derived.posed_joints_from_qpos"], 1e-5)
    bodies = clip.positions()[:, v["mujoco.skeleton_indices"]][..., [2, 0, 1]]
    assert_within(bodies, v["mujoco.body_positions"], 1e-5)

    # Our own reading gives the angles back; Kimodo's loses some of them.
    assert_within(clip.qpos()[:, 7:], v["out.qpos"][:, 7:], 1e-6)
    assert np.abs(kimodo_qpos(root, on_hinges) - clip.qpos())[:, 7:].max() > 0.01


def test_foot_skate():
    fields = {
        "foot_skate_from_height": "low_toe_speed",
        "foot_skate_ratio": "skating_share",
        "foot_skate_from_pred_contacts": "contact_speed",
        "foot_skate_max_vel": "top_contact_speed",
        "foot_contact_consistency": "contact_agreement",
    }
    clips = {key.split(".")[0] for key in vectors("foot_skate")}
    assert len(clips) == 6
    for clip in clips:
        v = vectors("foot_skate", f"{clip}.")
        skate = metrics.foot_skate(v["in.posed_joints"], v["in.foot_contacts"], 30)
        for key, field in fields.items():
            assert_within(getattr(skate, field), v[f"out.{key}"], 1e-4)
