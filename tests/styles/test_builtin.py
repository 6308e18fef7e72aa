from itertools import combinations

import numpy as np
import pytest

from motionserve.motion import g1, metrics
from motionserve.motion.physics import self_overlap
from motionserve.styles.builtin import builtin_styles
from support import reference

STYLES = {style.name: style for style in builtin_styles()}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_a_style_stands_flat_footed_within_the_joint_limits(style):
    assert not metrics.limit_excess(style.qpos).any()
    assert not self_overlap(style.qpos).depth.any()
    feet = style.positions[:, g1.FOOT_POINTS, 1]
    np.testing.assert_allclose(feet, np.tile([0.035, 0.0], (len(style), 2)), atol=1e-5)
    np.testing.assert_allclose(style.headings, 0, atol=1e-6)
    assert style.description


def test_keys_are_unique_and_leave_the_viewer_its_own():
    keys = [style.key for style in STYLES.values() if style.key]
    assert len(keys) == len(set(keys))
    assert not set(keys) & set("wasdp0123456789")


def test_styles_have_the_settings_of_their_released_namesakes():
    released = {entry["name"]: entry for entry in reference.description("style-bank")}
    assert len(released.keys() & STYLES.keys()) == 13  # all but the two crawls
    for name, style in STYLES.items():
        if name not in released:
            rivals = [other for other, entry in released.items() if entry["key"] == style.key]
            assert not style.key or rivals == (["hand_crawling"] if name == "crawl" else [])
            continue
        assert style.key == released[name]["key"]
        assert style.speed == released[name]["spring_distance"] / 2
        assert style.durations == reference.durations(released[name]["allowed_tokens"])


def test_a_hinge_without_a_side_is_mirrored_and_one_with_a_side_is_not():
    hands = [g1.SKELETON.index(f"{side}_hand_roll_skel") for side in ("left", "right")]
    left, right = STYLES["walk_scared"].positions[0, hands]
    np.testing.assert_allclose(left * [-1, 1, 1], right, atol=1e-3)
    left, right = STYLES["walk_boxing"].positions[0, hands]
    assert left[2] > right[2] + 0.05


def test_the_gaits_differ_from_the_waist_down():
    def traits(stride):
        """Each in steps that can be seen: duration, length, lifts, height, bounce and width."""
        ankles = g1.forward_kinematics(stride.qpos)[0][:, g1.FOOT_POINTS[::2]]
        pelvis, width = stride.qpos[:, 2], np.mean(ankles[:, 0, 0] - ankles[:, 1, 0])
        sizes = np.log([stride.seconds, abs(stride.travel)]) / 0.12
        return np.r_[
            sizes, np.r_[ankles[..., 1].max(0), pelvis.mean(), np.ptp(pelvis), width] / 0.03
        ]

    postures = {name for name, style in STYLES.items() if style.kind == "posture"}
    assert postures == {"idle", "walk", "slow_walk", "jog", "walk_left", "walk_right"}
    gaits = {name: traits(STYLES[name].stride) for name in STYLES.keys() - postures}
    for first, second in combinations(gaits, 2):
        assert np.abs(gaits[first] - gaits[second]).max() > 1, (first, second)
