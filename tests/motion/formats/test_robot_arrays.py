"""The NPZs of trainers and retargeters."""

import numpy as np
import pytest

from motionserve.motion import Clip, g1, read_clip, read_clip_file, write_clip
from motionserve.motion.formats.robot.links import link_poses
from support import shared
from support.motion_files import assert_same_motion, inferred, refusal, robot, robot_qpos
from support.plant import plant_model

JOINTS = [f"{name}_joint" for name in g1.HINGE_NAMES]
# Isaac Lab's list for the G1, as deployments of BeyondMimic's policies print it.
ISAAC = """left_hip_pitch right_hip_pitch waist_yaw left_hip_roll right_hip_roll waist_roll
left_hip_yaw right_hip_yaw waist_pitch left_knee right_knee left_shoulder_pitch right_shoulder_pitch
left_ankle_pitch right_ankle_pitch left_shoulder_roll right_shoulder_roll left_ankle_roll
right_ankle_roll left_shoulder_yaw right_shoulder_yaw left_elbow right_elbow left_wrist_roll
right_wrist_roll left_wrist_pitch right_wrist_pitch left_wrist_yaw right_wrist_yaw"""
ORDERS = {"mjlab": JOINTS, "beyondmimic": [f"{name}_joint" for name in ISAAC.split()]}


def tumbling(frames=16):
    """A robot at 50 FPS whose root and every hinge move."""
    time, qpos = np.arange(frames)[:, None] / 50, robot_qpos(frames)
    qpos[:, :7] += time * [1.0, -0.5, 0.2, 0.3, 0.5, -0.4, 0.9]
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    qpos[:, 7:] += 0.15 * np.sin(9 * time + np.arange(29))
    return qpos


@pytest.mark.parametrize("dialect", ORDERS)
def test_a_trainers_file_holds_what_its_simulator_would_report(tmp_path, dialect):
    mujoco, model, qpos = pytest.importorskip("mujoco"), plant_model(), tumbling()
    write_clip(Clip.from_qpos(qpos, fps=50), tmp_path / "a.npz", dialect=dialect)
    with np.load(tmp_path / "a.npz") as file:
        arrays = dict(file)
    joints = [model.joint(name) for name in ORDERS[dialect]]
    bodies = [model.body("pelvis").id, *(joint.bodyid[0] for joint in joints)]
    assert arrays["body_names"].tolist() == [model.body(body).name for body in bodies]
    assert arrays["fps"].tolist() == [50]
    # MuJoCo's BODY is at the centre of mass, and its XBODY at the origin.
    point = mujoco.mjtObj.mjOBJ_XBODY if dialect == "mjlab" else mujoco.mjtObj.mjOBJ_BODY
    data, velocities = mujoco.MjData(model), np.zeros((30, 6))
    for frame in range(1, len(qpos) - 1):
        data.qpos[:] = qpos[frame]
        mujoco.mj_differentiatePos(model, data.qvel, 2 / 50, qpos[frame - 1], qpos[frame + 1])
        mujoco.mj_forward(model, data)
        for body, velocity in zip(bodies, velocities, strict=True):
            mujoco.mj_objectVelocity(model, data, point, body, velocity, 0)
        signs = np.sign(np.vecdot(data.xquat[bodies], arrays["body_quat_w"][frame]))
        expected = {
            "joint_pos": [data.qpos[joint.qposadr[0]] for joint in joints],
            "joint_vel": [data.qvel[joint.dofadr[0]] for joint in joints],
            "body_pos_w": data.xpos[bodies],
            "body_quat_w": data.xquat[bodies] * signs[:, None],
            "body_lin_vel_w": velocities[:, 3:],
            "body_ang_vel_w": velocities[:, :3],
        }
        for key, values in expected.items():
            tolerance = 2e-3 if "_vel_w" in key else 1e-4
            np.testing.assert_allclose(arrays[key][frame], values, atol=tolerance, err_msg=key)


@pytest.mark.parametrize("dialect", ORDERS)
def test_a_trainers_file_has_its_rate_and_reads_back(tmp_path, dialect):
    write_clip(robot(31), path := tmp_path / "a.npz", dialect=dialect)
    file = read_clip_file(path)
    assert (file.clip.fps, len(file.clip), file.notes) == (50, 51, ())
    assert_same_motion(file.clip[::5], robot(31)[::3])
    write_clip(robot(1), path, dialect=dialect)
    assert len(read_clip(path)) == 1


@pytest.mark.parametrize("dialect", ORDERS)
@pytest.mark.parametrize("order", ["wxyz", "xyzw"])
@pytest.mark.parametrize(
    "bodies", [np.r_[:30], np.r_[0, 4, 10, 18, 9, 22, 29], np.r_[-1:30]], ids=len
)
def test_the_bodies_settle_both_orders_in_any_pose(tmp_path, dialect, order, bodies):
    hinges, rng = [JOINTS.index(name) for name in ORDERS[dialect]], np.random.default_rng(0)
    for wxyz in [(1, 0, 0, 0), (0, 0, 0, 1), *rng.normal(size=(3, 4))]:
        qpos = robot_qpos(4)
        qpos[:, 3:7] = wxyz / np.linalg.norm(wxyz)
        poses = (np.pad(each, ((0, 0), (0, 1), (0, 0))) for each in link_poses(qpos))  # the world
        positions, turns = (each[:, bodies] for each in poses)
        turns = turns if order == "wxyz" else np.roll(turns, -1, -1)
        arrays = {"body_pos_w": positions, "body_quat_w": turns}
        np.savez(tmp_path / "a.npz", fps=[30], joint_pos=qpos[:, 7:][:, hinges], **arrays)
        file = read_clip_file(tmp_path / "a.npz")
        assert inferred(file).get("quaternion_order", "wxyz") == order
        assert_same_motion(file.clip, Clip.from_qpos(qpos))


@pytest.mark.parametrize(
    "name", ["isaaclab3_xyzw", "gmr_keys", "dof_positions", "qpos_with_object"]
)
def test_other_programs_arrays_give_the_same_walk(name):
    file = read_clip_file(shared(f"data/failing/{name}.npz"))
    assert_same_motion(file.clip, read_clip(shared("data/failing/reference/g1_walk.csv")), 1e-3)
    assert any("last 7 columns" in note.message for note in file.notes) == ("object" in name)


@pytest.mark.parametrize("columns", [[4, 5, 6, 3], [3, 4, 5, 6]])
def test_gmrs_dictionary_may_have_either_order_and_python_objects(tmp_path, columns):
    qpos, path = robot_qpos(), tmp_path / "a.npz"
    arrays = {"root_pos": qpos[:, :3], "root_rot": qpos[:, columns], "dof_pos": qpos[:, 7:]}
    np.savez(path, fps=60.0, local_body_pos=None, link_body_list=None, **arrays)
    assert_same_motion(read_clip(path), robot(fps=60))
    np.savez(path, dof_pos=qpos[:, 7:])
    assert "root_pos and root_rot" in refusal(path)


def test_named_joints_may_be_shuffled_and_include_fingers(tmp_path):
    qpos, order = robot_qpos(), np.random.default_rng(0).permutation(43)
    names = np.array([*JOINTS, *(f"hand_finger_{n}_joint" for n in range(14))])
    positions, turns = link_poses(qpos)
    np.savez(
        tmp_path / "a.npz",
        fps=30,
        dof_names=names[order],
        dof_positions=np.pad(qpos[:, 7:], ((0, 0), (0, 14)))[:, order],
        body_names=[*"abcdefghijklmnopqrstuvwxyzABC", "pelvis"],
        body_positions=positions[:, ::-1],
        body_rotations=turns[:, ::-1],
    )
    assert_same_motion(read_clip(tmp_path / "a.npz"), robot())


@pytest.mark.parametrize("objects", [1, 2])
def test_objects_after_the_robot_are_left_out_of_any_table(tmp_path, objects):
    rows = np.hstack([robot_qpos(), np.tile([2, 0, 0.2, 1, 0, 0, 0], (12, objects))])
    rows[:, 0] += np.arange(12) * 1e-7  # it rises, as a clock does
    np.save(tmp_path / "a.npy", rows)
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",")
    np.savez(tmp_path / "a.npz", qpos=rows, joint_names=["base", *JOINTS, *["box"] * objects])
    for name in ("a.npy", "a.csv", "a.npz"):
        file = read_clip_file(tmp_path / name)
        assert any(f"last {7 * objects} columns" in note.message for note in file.notes)
        assert_same_motion(file.clip, robot())
    rows[:, -4:] = 0.1  # such as the joints of a hand
    np.save(tmp_path / "a.npy", rows)
    assert f"it has {rows.shape[1]} columns" in refusal(tmp_path / "a.npy")


def test_a_qpos_may_have_its_quaternions_first(tmp_path):
    np.savez(tmp_path / "a.npz", qpos=robot_qpos()[:, np.r_[3:7, :3, 7:36, 3:7, :3]], fps=30)
    assert_same_motion(read_clip(tmp_path / "a.npz"), robot())
