import json

import numpy as np
import pytest

from motionserve.core import InputError, MotionServeError
from motionserve.deployments.jobs.simulation import MAX_SECONDS, simulate_take
from support import shared
from support.poses import standing_qpos


def rows(frames):
    return standing_qpos(frames).astype("<f4").tobytes()


def test_a_take_comes_back_frame_for_frame_with_its_verdict():
    answer = json.loads(json.dumps(simulate_take(rows(45), shared("data/physics/wbc-policy.onnx"))))
    assert (answer["followed"], answer["fell"], np.shape(answer["qpos"])) == (True, False, (45, 36))


def test_bad_and_long_takes_are_refused_first():
    for body, words in [(b"123", "float32"), (rows(30 * MAX_SECONDS + 2), "up to 60 s")]:
        with pytest.raises(InputError, match=words):
            simulate_take(body)


def test_a_missing_policy_is_named_without_the_servers_paths():
    with pytest.raises(MotionServeError, match=r"^[^/]*model pull g1-policy[^/]*$"):
        simulate_take(rows(10))
