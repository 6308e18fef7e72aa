import numpy as np
import pytest

from motionserve.motion import AssumptionWarning, FormatError
from motionserve.motion.geometry import rotations
from motionserve.motion.tracking import read_trackers
from motionserve.motion.tracking.tracker_file import COLUMNS

RANDOM = np.random.default_rng(0)
PLACES = RANDOM.uniform(0, 2, (5, 6, 3)).round(4)
TURNS = rotations.normalize(RANDOM.normal(size=(5, 6, 4))).round(6)
ROWS = [",".join(map(str, row)) for row in np.concatenate([PLACES, TURNS], -1).reshape(5, -1)]
PLAIN = "\n".join([",".join(COLUMNS), *ROWS]) + "\n"
TIMED = "\n".join([f"time,{','.join(COLUMNS)}", *(f"{n / 90:.5f},{r}" for n, r in enumerate(ROWS))])


def read(tmp_path, text, **options):
    (path := tmp_path / "take.csv").write_text(text, "utf-8")
    return read_trackers(path, up="y", **options).trackers


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\n".join(ROWS),
        "\ufeffTake 3\r\n\r\n" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").replace("left_wrist_q", "LeftHand.rot."),
        TIMED,
    ],
    ids=range(6),
)
def test_tables_read_alike(tmp_path, text):
    trackers = read(tmp_path, text)
    np.testing.assert_array_equal(trackers.positions, PLACES)
    np.testing.assert_allclose(trackers.rotations_xyzw, TURNS, atol=1e-5)
    assert trackers.fps == (90 if text == TIMED else 30)


def test_an_empty_cell_and_a_skipped_time_are_lost_trackers(tmp_path):
    lines = TIMED.replace(f",{PLACES[1, 2, 0]},", ",,").splitlines()
    lost = np.isnan(read(tmp_path, "\n".join(lines[:4] + lines[5:])).positions[..., 0])
    assert np.argwhere(lost).tolist() == [[1, 2], *([3, n] for n in range(6))]


def test_an_npz_in_centimetres(tmp_path):
    np.savez(path := tmp_path / "take.npz", positions=100 * PLACES, rotations_xyzw=TURNS, fps=72)
    with pytest.raises(FormatError, match="--unit"):
        read_trackers(path)
    trackers = read_trackers(path, unit="cm", up="y").trackers
    np.testing.assert_allclose(trackers.positions, PLACES)
    assert trackers.fps == 72


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("head_qw", "head_colour"), "no column head_qw"),
        (PLAIN[:-30], "line 6 has"),
        (PLAIN.replace(str(PLACES[2, 0, 0]), "far"), "line 4 has 'far'"),
        ("\n".join(row + ",1,2,3" for row in ROWS), "45 columns"),
    ],
    ids=range(4),
)
def test_damage_is_named(tmp_path, text, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, text)


def test_changed_bytes_give_only_clear_errors(tmp_path):
    random, refused = np.random.default_rng(1), 0
    for _ in range(150):
        text = list(TIMED)
        for place in random.integers(len(text), size=3):
            text[place] = random.choice(list('\n,;"e-9 \0#'))
        try:
            read(tmp_path, "".join(text))
        except FormatError:
            refused += 1
    assert refused > 100


def timed(name, times):
    rows = (f"{time},{ROWS[n % 5]}" for n, time in enumerate(times))
    return "\n".join([f"{name},{','.join(COLUMNS)}", *rows])


@pytest.mark.parametrize(
    ("fps", "name", "clock"),
    [
        (72, "time", lambda seconds: seconds.round(2)),
        (90, "time", lambda seconds: seconds.round(2)),
        (50, "time", lambda seconds: np.floor(64 * seconds) / 64),
        (90, "time", lambda seconds: seconds + 0.004 * np.sin(np.arange(300) ** 2)),
        (90, "timestamp_ms", lambda seconds: 1_760_000_000_000 + np.rint(1000 * seconds)),
        (90, "timestamp", lambda seconds: 1_760_000_000_000 + np.rint(1000 * seconds)),
        (90, "%time", lambda seconds: 1_760_000_000 * 10**9 + (1e9 * seconds).astype(int)),
        (90, "Time (µs)", lambda seconds: np.rint(1e6 * seconds)),
        (90, "time_ns", lambda seconds: np.rint(1e9 * seconds)),
    ],
)
def test_a_coarse_clock_loses_no_frame(tmp_path, fps, name, clock):
    trackers = read(tmp_path, timed(name, clock(np.arange(300) / fps)))
    assert len(trackers) == 300
    assert trackers.fps == pytest.approx(fps, rel=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_were_dropped_at_random_are_lost(tmp_path, seed):
    kept = np.flatnonzero(np.random.default_rng(seed).random(300) > 0.15)
    trackers = read(tmp_path, timed("time", kept / 90))
    seen = np.flatnonzero(~np.isnan(trackers.positions[:, 0, 0]))
    assert (trackers.fps, seen.tolist()) == (90, (kept - kept[0]).tolist())


@pytest.mark.parametrize(
    ("times", "message"), [(11 * np.arange(9), "time_ms"), ([0, "", 0.2], "line 3 has no time")]
)
def test_an_unclear_clock_is_asked_about(tmp_path, times, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, timed("timestamp", times))


def emptied(*names, header=True):
    rows = [
        ",".join(
            "" if name in names else cell
            for name, cell in zip(COLUMNS, row.split(","), strict=True)
        )
        for row in ROWS
    ]
    return "\n".join([",".join(COLUMNS)] * header + rows)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("name", ["head_x", "left_wrist_qy", "right_ankle_qw"])
def test_one_empty_column_is_refused(tmp_path, name, header):
    with pytest.raises(FormatError, match=f"column {name} is empty"):
        read(tmp_path, emptied(name, header=header))


def test_a_tracker_without_rotations_is_announced(tmp_path):
    with pytest.warns(AssumptionWarning, match="rotation of head is lost in 5 of 5 frames"):
        trackers = read(tmp_path, emptied(*COLUMNS[3:7]))
    np.testing.assert_array_equal(trackers.positions, PLACES)


@pytest.mark.parametrize("mark", ",\t")
def test_an_empty_row_needs_a_clock(tmp_path, mark):
    with pytest.raises(FormatError, match="line 3 has only empty cells"):
        read(tmp_path, "\n".join([*ROWS[:2], "," * 41, *ROWS[2:]]).replace(",", mark))


def test_a_trunk_along_z_on_the_floor_needs_the_up_axis(tmp_path):
    positions = np.full((5, 6, 3), 0.1)
    positions[:, 0, 2] = 0.7
    np.savez(path := tmp_path / "take.npz", positions=positions, rotations_xyzw=TURNS, fps=72)
    with pytest.raises(FormatError, match="--up z or --up y"):
        read_trackers(path)
    np.testing.assert_array_equal(read_trackers(path, up="y").trackers.positions, positions)
