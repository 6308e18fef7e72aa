import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from motionserve.motion import Clip, FormatError, g1, read_clip, read_clip_file, write_clip
from support import shared
from support.motion_files import inferred, refusal, robot, robot_qpos

QPOS = robot_qpos()
XYZW = QPOS[:, [0, 1, 2, 4, 5, 6, 3, *range(7, 36)]]
JOINTS = [f"{name}_joint" for name in g1.HINGE_NAMES]
# Where each of MuJoCo's joints is in Isaac Lab's order.
IN_ISAAC = [0, 3, 6, 9, 13, 17, 1, 4, 7, 10, 14, 18, 2, 5, 8, 11, 15, 19, 21, 23, 25, 27]
IN_ISAAC += [12, 16, 20, 22, 24, 26, 28]
COLUMNS = {
    "mujoco": np.arange(29),
    "isaaclab": np.argsort(IN_ISAAC),
    "23dof": np.r_[0:13, 15:20, 22:27],
    "locked-wrists": np.r_[0:19, 22:26],
}


def text_of(rows, header=()):
    lines = [header] if header else []
    lines += [[f"{value:.8f}" for value in row] for row in rows]
    return "".join(",".join(line) + "\n" for line in lines)


def saved(tmp_path, text, name="motion.csv"):
    (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def assert_qpos(clip, expected=QPOS):
    qpos = clip.qpos()
    qpos[:, 3:7] *= np.sign(np.vecdot(qpos[:, 3:7], expected[:, 3:7]))[:, None]
    np.testing.assert_allclose(qpos, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("dialect", "rows"), [(None, QPOS), ("mujoco", QPOS), ("unitree", XYZW), ("beyondmimic", XYZW)]
)
def test_the_plain_dialects_both_ways(tmp_path, dialect, rows):
    notes = write_clip(robot(), path := tmp_path / "motion.csv", dialect=dialect)
    assert notes == ()
    np.testing.assert_allclose(np.loadtxt(path, delimiter=","), rows, atol=1e-7)
    file = read_clip_file(path)
    order = "wxyz" if rows is QPOS else "xyzw"
    assert inferred(file) == {"source_fps": 30, "joint_order": "mujoco", "quaternion_order": order}
    assert_qpos(file.clip)


def test_bones_seed_both_ways(tmp_path):
    qpos = QPOS.copy()
    qpos[:, 3:7] = Rotation.from_euler("xyz", [10, -20, 130], True).as_quat(scalar_first=True)
    write_clip(Clip.from_qpos(qpos, fps=120), path := tmp_path / "a.csv", dialect="bones-seed")
    header, *lines = path.read_text().splitlines()
    root = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]
    assert header.split(",") == ["Frame", *root, *(f"{name}_dof" for name in JOINTS)]
    expected = [5, *qpos[5, :3] * 100, 10, -20, 130, *np.degrees(qpos[5, 7:])]
    np.testing.assert_allclose(np.loadtxt(lines, delimiter=",")[5], expected, atol=1e-5)
    file = read_clip_file(path)
    assert (file.format, inferred(file)) == ("BONES-SEED CSV", {"source_fps": 120})
    assert_qpos(file.clip, qpos)


def test_sonic_both_ways(tmp_path):
    write_clip(robot(fps=50), folder := tmp_path / "wave", dialect="sonic")
    angles = np.loadtxt(folder / "joint_pos.csv", delimiter=",", skiprows=1)
    speeds = np.loadtxt(folder / "joint_vel.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(angles[:, IN_ISAAC], QPOS[:, 7:], atol=1e-6)
    np.testing.assert_allclose(speeds, np.gradient(angles, 1 / 50, axis=0), atol=1e-4)
    assert (folder / "metadata.txt").read_text().startswith("Body part indexes:\n[0 4 10 18 5 ")
    for path in (folder, folder / "joint_pos.csv"):
        assert_qpos(clip := read_clip(path))
        assert clip.fps == 50

    (folder / "body_pos.csv").write_text("body_0_x,body_0_y,body_0_z\n" + "0,0,0\n" * len(QPOS))
    assert read_clip(folder).positions()[..., 1].min() == pytest.approx(0)
    (folder / "body_pos.csv").write_text("body_0_x,body_0_y,body_0_z\n0,0,1\n0,0\n")
    assert "in body_pos.csv, line 3 has 2 numbers" in refusal(folder)
    (folder / "body_pos.csv").unlink()
    assert "no body_pos.csv" in refusal(folder)


def test_sonic_is_resampled_to_its_rate_and_has_angular_velocities(tmp_path):
    qpos = np.concatenate([robot_qpos(1, heading=2 * frame / 30) for frame in range(7)])
    notes = write_clip(Clip.from_qpos(qpos), tmp_path / "spin", dialect="sonic")
    assert "resampled from 30 FPS to the format's 50" in str(notes[0])
    spin = np.loadtxt(tmp_path / "spin/body_ang_vel.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(spin, np.tile([0, 0, 2], (11, 14)), atol=1e-6)


def test_limits_are_reported_and_clamped_only_on_request(tmp_path):
    qpos, path = QPOS.copy(), tmp_path / "a.csv"
    qpos[2:4, 7 + 3] = -0.5
    [note] = write_clip(Clip.from_qpos(qpos), path)
    assert "2 frames pass a joint limit, by up to 0.413 rad (left_knee)" in str(note)
    assert_qpos(read_clip(path), qpos)
    assert write_clip(Clip.from_qpos(qpos), path, keep_limits=True) == ()
    qpos[2:4, 7 + 3] = g1.HINGE_LIMITS[3, 0]
    assert_qpos(read_clip(path), qpos)


@pytest.mark.parametrize("fps", [24, 30, 120])
@pytest.mark.parametrize(
    ("name", "dialect", "expected"),
    [
        *(
            ("a.csv", dialect, 30)
            for dialect in (None, "mujoco", "kimodo", "unitree", "beyondmimic")
        ),
        ("a.csv.gz", None, 30),
        ("a.csv", "bones-seed", 120),
        ("a", "sonic", 50),
        ("a.npz", "kimodo", 30),
        ("take_102_60Hz.csv", "unitree", 60),
        ("a_30fps.csv", "bones-seed", 30),
    ],
)
def test_a_format_without_a_rate_keeps_the_duration(tmp_path, fps, name, dialect, expected):
    write_clip(robot(fps + 1, fps), tmp_path / name, dialect=dialect)
    back = read_clip(tmp_path / name)
    assert (back.fps, len(back)) == (expected, expected + 1)


def test_a_rate_that_is_asked_for_is_written(tmp_path):
    [note] = write_clip(robot(31), path := tmp_path / "a.csv", fps=60)
    assert "has 60 FPS, and the format's readers assume 30" in str(note)
    file = read_clip_file(path, source_fps=60)
    assert (len(file.clip), file.clip.fps, "source_fps" in inferred(file)) == (61, 60, False)
    assert write_clip(robot(31), tmp_path / "a_60hz.csv", fps=60) == ()


@pytest.mark.parametrize("dialect", ["bones-seed", None])
def test_rows_that_frame_numbers_skip_are_interpolated(tmp_path, dialect):
    write_clip(robot(), path := tmp_path / "a_30hz.csv", dialect=dialect)
    lines = path.read_text().splitlines()
    lines = lines if dialect else [f"{n},{line}" for n, line in enumerate(lines)]
    file = read_clip_file(saved(tmp_path, "\n".join(lines[:4] + lines[6:])))
    assert "skip 2 frames" in file.notes[-1].message
    assert_qpos(file.clip[6:], QPOS[6:])


def each_line(change):
    return lambda text: "".join(change(n, line) + "\n" for n, line in enumerate(text.splitlines()))


def quoted(line, mark="."):
    return ",".join(f'"{cell.replace(".", mark)}"' for cell in line.split(","))


VARIANTS = {
    "CRLF and a byte-order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "a separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", "  "),
    "padded cells": lambda text: text.replace(",", " , "),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n" + "," * 35 + "\n"),
    "a title": lambda text: "Take 3, 2024" + "," * 36 + "\n# rate 30\n\n" + text,
    "a trailing comma": each_line(lambda _, line: line + ","),
    "quotes": each_line(lambda _, line: quoted(line)),
    "quoted decimal commas": each_line(lambda _, line: quoted(line, ",")),
    "an index": each_line(lambda n, line: f"{n},{line}"),
    "typographic minus": lambda text: text.replace("-", "\u2212"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_read_alike(tmp_path, variant):
    assert_qpos(read_clip(saved(tmp_path, VARIANTS[variant](text_of(QPOS)))))


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "an index"])
def test_ordinary_variants_with_a_header_read_alike(tmp_path, variant):
    write_clip(robot(fps=120), path := tmp_path / "a.csv", dialect="bones-seed")
    assert_qpos(read_clip(saved(tmp_path, VARIANTS[variant](path.read_text()))))


def test_a_header_gives_the_orders_and_a_time_column_the_rate(tmp_path):
    order = np.random.default_rng(0).permutation(29)
    header = ["time", "x", "y", "z", "qx", "qy", "qz", "qw", *(JOINTS[n] for n in order)]
    rows = np.column_stack([np.arange(len(QPOS)) / 50, XYZW[:, :7], QPOS[:, 7:][:, order]])
    file = read_clip_file(saved(tmp_path, text_of(rows, header)))
    assert inferred(file) == {"source_fps": 50}
    assert_qpos(file.clip)


ROOT = ["pos_x", "pos_y", "pos_z", "quat_w", "quat_x", "quat_y", "quat_z"]


@pytest.mark.parametrize("joints", [JOINTS, [f"dof_{n}" for n in range(29)]])
def test_named_columns_may_come_in_any_order(tmp_path, joints):
    header = np.array(["time (ms)", *ROOT, *joints])
    rows = np.column_stack([np.arange(len(QPOS)) * 20, QPOS])
    order = np.random.default_rng(0).permutation(37)
    clip = read_clip(saved(tmp_path, text_of(rows[:, order], list(header[order]))))
    assert clip.fps == 50
    assert_qpos(clip)


def test_a_log_may_hold_more_than_the_pose(tmp_path):
    more = ["lin_vel_x", "lin_vel_y", "lin_vel_z", "reward", *(f"{name}_vel" for name in JOINTS)]
    rows = np.hstack([np.ones((len(QPOS), len(more))), QPOS])
    assert_qpos(read_clip(saved(tmp_path, text_of(rows, [*more, *ROOT, *JOINTS]))))
    two_roots = ["box_x", "box_y", "box_z", *ROOT, *JOINTS]
    assert "it has 10 columns" in refusal(saved(tmp_path, text_of(rows[:, -39:], two_roots)))


@pytest.mark.parametrize(
    "variant", [name for name in VARIANTS if name not in ("spaces", "an index")]
)
def test_named_columns_of_text_are_skipped(tmp_path, variant):
    remarks = {0: "remarks", 4: "left foot slips"}
    label = each_line(lambda n, line: f"{'walk' if n else 'take'},{line},{remarks.get(n, '')}")
    text = VARIANTS[variant](label(text_of(QPOS, [*ROOT, *JOINTS])))
    assert_qpos(read_clip(saved(tmp_path, text)))


def test_a_gap_at_the_top_of_a_column_does_not_make_it_text(tmp_path):
    text = text_of(QPOS, [*ROOT, *JOINTS]).replace(f"{QPOS[0, 0]:.8f}", "n/a", 1)
    assert "line 2 has 'n/a'" in refusal(saved(tmp_path, text))


def test_a_sonic_folder_is_read_by_its_headers(tmp_path):
    write_clip(robot(fps=50), folder := tmp_path / "wave", dialect="sonic")
    backwards = each_line(lambda _, line: ",".join(line.split(",")[::-1]))
    for path in folder.glob("*.csv"):
        path.write_text(backwards(path.read_text()))
    assert_qpos(read_clip(folder))
    saved(folder, text_of(QPOS[:, 7:], JOINTS), "joint_pos.csv")
    assert_qpos(read_clip(folder))


def test_what_pandas_writes(tmp_path):
    rows = np.column_stack([np.arange(len(QPOS)), QPOS])
    assert_qpos(read_clip(saved(tmp_path, text_of(rows, ["", *map(str, range(36))]))))


@pytest.mark.parametrize("order", COLUMNS)
def test_the_joint_order_is_inferred(tmp_path, order):
    rows, expected = np.hstack([QPOS[:, :7], QPOS[:, 7 + COLUMNS[order]]]), QPOS.copy()
    expected[:, 7 + np.setdiff1d(np.arange(29), COLUMNS[order])] = 0
    file = read_clip_file(saved(tmp_path, text_of(rows)))
    assert inferred(file)["joint_order"] == order
    assert_qpos(file.clip, expected)


def test_unclear_orders_need_their_flags(tmp_path):
    rows = np.zeros((4, 30))
    rows[:, 2], rows[:, 6], rows[:, 7 + 15] = 0.79, 1, 0.1  # upright in either quaternion order
    path = saved(tmp_path, text_of(rows))
    assert "--joint-order 23dof or" in refusal(path)
    assert "--quaternion-order" in refusal(path, joint_order="23dof")
    assert "needs --joint-order 23dof" in refusal(path, joint_order="mujoco")
    qpos = read_clip(path, joint_order="23dof", quaternion_order="xyzw").qpos()
    assert qpos[0, [3, 7 + 17]] == pytest.approx([1, 0.1])


def test_centimetres_are_inferred(tmp_path):
    file = read_clip_file(saved(tmp_path, text_of(QPOS * np.r_[100, 100, 100, np.ones(33)])))
    assert inferred(file)["unit"] == "cm"
    assert_qpos(file.clip)


@pytest.mark.parametrize(
    ("line", "change", "cause"),
    [
        (1, lambda row: row.rpartition(",")[0], "line 1 has 35 numbers where 36"),
        (1, lambda row: "oops," + row.partition(",")[2], "line 1 has 'oops'"),
        (1, lambda row: "#DIV/0!," + row.partition(",")[2], "line 1 has '#DIV/0!'"),
        (1, lambda row: "n/a," * 20 + row.split(",", 20)[20], "line 1 has 'n/a'"),
        (5, lambda row: re.sub(",[^,]*", ",", row, count=1), "line 5 has an empty cell"),
        (12, lambda row: row[:100], "line 12 has"),
        (7, lambda row: row.rpartition(",")[0] + ",NaN", "line 7 has 'NaN'"),
        (7, lambda row: row.rpartition(",")[0] + ",45", "line 7 has a joint angle of 45"),
        (3, lambda row: "0," * 35 + "0", "line 3: the root's quaternion has length 0"),
    ],
)
def test_damage_is_refused_by_line(tmp_path, line, change, cause):
    text = each_line(lambda n, row: change(row) if n + 1 == line else row)(text_of(QPOS))
    assert cause in refusal(saved(tmp_path, text))


def test_a_table_of_something_else(tmp_path):
    assert "has 19 columns" in refusal(saved(tmp_path, text_of(QPOS[:, :19])))
    assert "no rows of numbers" in refusal(saved(tmp_path, "name,age\nAda,36\n"))


@pytest.mark.parametrize("order", ["mujoco", "isaaclab"])
@pytest.mark.parametrize("bodies", [1, 30])
def test_beyondmimic_and_mjlab_archives_are_told_apart(tmp_path, order, bodies):
    joints = np.append(0, g1.HINGE_JOINTS[COLUMNS[order]])[:bodies]
    np.savez(
        path := tmp_path / "motion.npz",
        fps=[50],
        joint_pos=QPOS[:, 7 + COLUMNS[order]],
        body_pos_w=robot().positions()[:, joints][..., [2, 0, 1]],
        body_quat_w=np.repeat(QPOS[:, None, 3:7], bodies, 1),
    )
    file = read_clip_file(path)
    assert (inferred(file), file.clip.fps) == ({"joint_order": order}, 50)
    assert_qpos(file.clip)


def test_plain_qpos_arrays(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(QPOS))
    np.savez_compressed(tmp_path / "a.npz", qpos=QPOS, fps=60, info=np.array([{}]))
    assert_qpos(read_clip(tmp_path / "a.npy"))
    assert read_clip(tmp_path / "a.npz").fps == 60


@pytest.mark.parametrize("name", ["unitree_dance_102_xyzw_60hz", "kimodo_walk_wxyz_30hz"])
def test_real_motion_tells_its_quaternion_order_at_any_heading(tmp_path, name):
    qpos = read_clip(shared(f"data/formats/g1-qpos/{name}.csv")).qpos()[:600]
    for heading in np.radians([0, 30, 90, 180, 250]):
        for dialect, order in [("mujoco", "wxyz"), ("unitree", "xyzw")]:
            clip = Clip.from_qpos(g1.placed(qpos, (0, 0), heading))
            write_clip(clip, path := tmp_path / "a.csv", dialect=dialect)
            assert inferred(read_clip_file(path))["quaternion_order"] == order


@pytest.mark.parametrize("free_joint", [[], ["floating_base_joint"]])
def test_a_qpos_npz_that_names_its_joints_is_read_by_them(tmp_path, free_joint):
    order = np.argsort(JOINTS)
    names = [*free_joint, *np.take(JOINTS, order)]
    np.savez(tmp_path / "a.npz", qpos=QPOS[:, np.r_[:7, 7 + order]], joint_names=names, fps=30)
    assert_qpos(read_clip(tmp_path / "a.npz"))


def test_names_that_cannot_be_used_do_not_stop_a_qpos_npz(tmp_path):
    for names in (JOINTS[:3], np.array(JOINTS, object)):
        np.savez(tmp_path / "a.npz", qpos=QPOS, joint_names=names, fps=30)
        file = read_clip_file(tmp_path / "a.npz")
        assert "joint_names are not used" in file.notes[0].message
        assert_qpos(file.clip)


def test_a_clock_may_jitter_and_drop_a_row(tmp_path):
    header = ["time", "x", "y", "z", "qw", "qx", "qy", "qz", *JOINTS]
    rows = np.column_stack([np.arange(len(QPOS)) / 50, QPOS])
    rows[1:-1, 0] += np.random.default_rng(0).uniform(-0.002, 0.002, len(rows) - 2)
    file = read_clip_file(saved(tmp_path, text_of(np.delete(rows, 3, 0), header)))
    assert (file.clip.fps, len(file.clip)) == (50, len(QPOS))
    assert any("interpolated" in note.message for note in file.notes)
    assert_qpos(file.clip[4:], QPOS[4:])
    rows[:, 0] *= 1000
    assert "time_ms" in refusal(saved(tmp_path, text_of(rows, header)))


@pytest.mark.parametrize(
    ("name", "step", "fps"),
    [
        ("time_us", 20_000, 50),
        ("time (ms)", 20, 50),
        ("t", 1, 30),
        ("timestep", 4, 30),
        ("timestep", 0, 30),
    ],
)
def test_a_clock_is_told_from_a_counter_and_from_a_step(tmp_path, name, step, fps):
    header = [name, "x", "y", "z", "qw", "qx", "qy", "qz", *JOINTS]
    rows = np.column_stack([np.arange(len(QPOS)) * step, QPOS])
    assert read_clip(saved(tmp_path, text_of(rows, header))).fps == fps


def logged(tmp_path, name, start, step):
    """As a robot's logger writes it, with whole numbers for times."""
    header = ",".join([name, "x", "y", "z", "qw", "qx", "qy", "qz", *JOINTS])
    rows = (f"{start + n * step},{row}" for n, row in enumerate(text_of(QPOS).splitlines()))
    return saved(tmp_path, "\n".join([header, *rows]))


@pytest.mark.parametrize("name", ["timestamp", "%time", "stamp"])
@pytest.mark.parametrize(("unit", "ticks"), [("milli", 10**3), ("micro", 10**6), ("nano", 10**9)])
def test_a_clock_may_count_from_1970_in_any_unit(tmp_path, name, unit, ticks):
    file = read_clip_file(logged(tmp_path, name, 1_760_000_000 * ticks, ticks // 50))
    assert file.clip.fps == 50
    assert f"{unit}seconds since 1970" in file.notes[0].message
    assert_qpos(file.clip)


def test_a_large_time_is_not_always_a_date(tmp_path):
    after_half_an_hour = 1800 * 10**9, 20_000_000
    assert "time_ns" in refusal(logged(tmp_path, "time", *after_half_an_hour))
    assert read_clip(logged(tmp_path, "time_ns", *after_half_an_hour)).fps == 50
    assert "too large" in refusal(logged(tmp_path, "frame", *after_half_an_hour))


def test_a_name_that_contradicts_the_rate_is_refused(tmp_path):
    with pytest.raises(FormatError, match="its name tells readers 60 FPS"):
        write_clip(robot(), tmp_path / "dance_60hz.csv", fps=30)
