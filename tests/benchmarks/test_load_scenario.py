import itertools
import random

import pytest

from motionserve.benchmarks.load.scenario import built_in_names, read_scenario
from motionserve.benchmarks.load.users import random_commands
from motionserve.motion import MotionServeError

CLEAN = "# Café\nidle = 2\n[[stages]]\nusers = 3\nseconds = 5\n"


def test_the_built_in_scenarios():
    assert built_in_names() == ["ramp", "soak", "spike", "steady"]
    ramp, soak, _, steady = map(read_scenario, built_in_names())
    assert [users for _, _, users in ramp.plateaus()] == [25, 50, 75, 100, 125, 150]
    assert (steady.users, steady.idle) == (30, 300)
    assert soak.seconds == 20 * 60
    assert soak.stay_seconds and 0 < soak.drop_share < 1


def test_scaling_keeps_the_shape():
    spike = read_scenario("spike").scaled(users=6, seconds=9, idle=4)
    assert list(spike.plateaus()) == [(2, 4, 1), (4, 6, 6), (6, 9, 1)]
    steps = list(spike.steps())
    assert [users for _, users in steps] == [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]
    assert [at for at, _ in steps] == [0] + [4] * 5 + [6] * 5
    assert spike.idle == 4


def test_users_arrive_evenly_over_a_ramp():
    assert list(read_scenario("steady").scaled(users=3).steps()) == [
        pytest.approx(step) for step in [(0, 1), (10, 2), (20, 3)]
    ]


@pytest.mark.parametrize(
    "change", [{"users": 0}, {"users": 1001}, {"idle": -1}, {"seconds": float("nan")}]
)
def test_scaling_has_limits(change):
    with pytest.raises(MotionServeError, match=f"{next(iter(change))} must be from"):
        read_scenario("ramp").scaled(**change)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "mine.toml").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    scenario = read_scenario(str(path))
    assert (scenario.users, scenario.idle, scenario.seconds) == (3, 2, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("idle = 1", "stages: Field required"),
        ("users =", "not TOML"),
        ("version = 2\n" + CLEAN, "version"),
        ("url = 'http://127.0.0.1'\n" + CLEAN, "url: Extra"),
        (CLEAN.replace("5", "inf"), "seconds"),
        (CLEAN.replace("5", "20000"), "a run takes 1 to 14400 s"),
        (CLEAN.replace("3", "0"), "no stage has any users"),
        (CLEAN.replace("3", "true"), "users"),
        pytest.param("#" * 2**21, "at most 1 MiB", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text, "utf-8")
    with pytest.raises(MotionServeError, match=cause):
        read_scenario(str(path))


def test_users_steer_by_their_seed_and_always_change_something():
    def script(seed):
        return list(
            itertools.islice(random_commands(random.Random(seed), ["walk", "slow_walk"]), 200)
        )

    assert script(1) == script(1) != script(2)
    waits, given = zip(*script(1), strict=True)
    assert 0.7 <= min(waits) < max(waits) <= 3
    assert all(before != after for before, after in itertools.pairwise(given))
    assert {command.style for command in given} == {"walk", "slow_walk", "idle"}
