import json
import pickle

import numpy as np
import pytest

from motionserve.motion import FormatError, InputError
from motionserve.planner import Command, play_script, read_script
from motionserve.styles import UnknownStyleError

SCRIPT = [
    {"seconds": 2, "style": "walk", "move": [0, 1], "face": [0, 1], "speed": 0.8},
    {"seconds": 0.51, "move": [1, 0]},
    {"seconds": 1},
]


def test_the_style_follows_from_the_movement():
    assert Command().style == "idle"
    assert Command(move=(0, 1)).style == Command(target=(1, 1, 0)).style == "walk"


def test_commands_are_equal_however_their_numbers_were_given():
    command = Command(move=np.array([0, 1], np.float32), seed=np.int64(3), durations=range(6, 8))
    assert command == Command("walk", [0, 1], seed=3, durations=(7, 6))
    assert Command.from_json(json.loads(json.dumps(command.to_json()))) == command


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("move", v) for v in [(0, np.nan), (1, 2, 3), "no", 1, None, (1e9, 0), (10**400, 0)]),
        *(("face", v) for v in [(np.inf, 0), ("0", "1"), [[0, 1], [1, 0]]]),
        *(("speed", v) for v in [-1, 1e6, np.nan, "fast", True]),
        *(("target", v) for v in [(1, 2), (0, 0, np.nan), (1e30, 0, 0)]),
        *(("seed", v) for v in [-1, 2**64, 0.5]),
        *(("durations", v) for v in [[], [5], [44], 8, [True] * 11, "8", [6.5]]),
        ("style", 7),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InputError, match=f"^{field} must"):
        Command(**{field: value})


def test_errors_survive_the_trip_between_workers():
    error = pickle.loads(pickle.dumps(UnknownStyleError("x", ["b", "a"])))
    assert str(error) == "No style 'x'. Choose from: a, b."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_yields_its_frames(starter, tmp_path, encoding):
    path = tmp_path / "script.json"
    path.write_text(json.dumps(SCRIPT, indent=2), encoding, newline="\r\n")
    clip = play_script(starter.agent(), read_script(path))
    assert len(clip) == 60 + 15 + 30
    assert clip.root_translation[59, 2] > 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('[{"seconds": 1 "speed": 1}]', "line 1, column 16"),
        ("[" * 100_000, "not JSON"),
        ("[]", "list of steps"),
        ('{"seconds": 1}', "list of steps"),
        ('[{"move": [0, 1]}]', 'Step 1: It must be an object with "seconds"'),
        ('[{"seconds": 1}, {"seconds": 1, "sped": 1}]', "Step 2: A command has no 'sped'"),
        ('[{"seconds": NaN}]', "Step 1: seconds must"),
        ('[{"seconds": 0.001}]', "one frame"),
        ('[{"seconds": 1e12}]', "to 3600"),
        ('[{"seconds": 3000}, {"seconds": 3000}]', "at most 3600 s"),
        ('[{"seconds": 1, "seconds": 2}]', "twice"),
        pytest.param(" " * 2**21, "at most 1 MiB", id="huge"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_script_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "script.json").write_text(text)
    with pytest.raises(FormatError, match=message):
        read_script(tmp_path / "script.json")
