import numpy as np
import pytest
from scipy.optimize import lsq_linear

from motionserve.motion import InputError
from motionserve.motion.smoothing import refine, smooth_root, smooth_signal


def swaying_walk(frames=60, seed=0):
    seconds = np.arange(frames) / 30
    sway = 0.04 * np.sin(6 * seconds + seed)
    return np.stack([sway + np.sin(seconds), 0.8 + sway, 1.5 * seconds], axis=-1)


def acceleration(signal):
    return (np.diff(signal, n=2, axis=-2) ** 2).sum()


def test_it_finds_the_optimum_that_another_solver_finds():
    signal, second = swaying_walk()[:, 0], np.diff(np.eye(60), n=2, axis=0)
    bounds = signal - 0.02, signal + 0.02
    best = lsq_linear(second, np.zeros(58), bounds, method="bvls", tol=1e-15, max_iter=1000).x
    smooth = smooth_signal(signal[:, None], 0.02, iterations=3000)[:, 0]
    np.testing.assert_allclose(smooth, best, atol=1e-6)


def test_margins_and_pins_hold_where_kimodo_breaks_them():
    signal, margins = swaying_walk()[:, ::2], np.full(60, 0.03)
    margins[[0, 31, 59]] = 0
    ours, theirs = (smooth_signal(signal, margins, upstream=flag) for flag in (False, True))
    assert (np.linalg.norm(ours - signal, axis=-1) <= margins + 1e-12).all()
    assert acceleration(ours) < acceleration(signal)
    assert np.linalg.norm(theirs - signal, axis=-1)[31] > 0.02  # half a frame at 1.5 m/s


def test_free_frames_ignore_the_signal():
    line = np.linspace(0, 1, 17)[:, None]
    signal, margins = line.copy(), np.zeros(17)
    signal[6:9], margins[6:9] = 0, -1
    np.testing.assert_allclose(smooth_signal(signal, margins), line, atol=1e-6)


def test_a_batch_is_smoothed_like_each_of_its_roots():
    roots = np.array([[swaying_walk(24, seed + row) for seed in range(2)] for row in (0, 2)])
    smooth = smooth_root(roots)
    np.testing.assert_array_equal(smooth[..., 1], roots[..., 1])
    np.testing.assert_allclose(smooth[1, 0], smooth_root(roots[1, 0]), atol=1e-12)


def test_headings_stay_on_the_circle():
    angles = 3 * swaying_walk()[:, 0]
    smooth = smooth_signal(np.stack([np.cos(angles), np.sin(angles)], -1), 0.1, unit_length=True)
    np.testing.assert_allclose(np.linalg.norm(smooth, axis=-1), 1)


def test_a_loop_has_no_first_frame():
    signal = np.random.default_rng(0).normal(size=(20, 2))
    shifted = refine(np.roll(signal, 7, axis=0), 0.5, loop=True)
    np.testing.assert_allclose(shifted, np.roll(refine(signal, 0.5, loop=True), 7, 0), atol=1e-9)


@pytest.mark.parametrize("frames", [1, 2, 3, 4, 5])
def test_the_shortest_signals(frames):
    root = swaying_walk(frames)
    assert np.linalg.norm(smooth_root(root) - root, axis=-1).max() <= 0.06 + 1e-12
    assert smooth_root(root, upstream=True).shape == root.shape


@pytest.mark.parametrize(
    ("signal", "margins", "options", "message"),
    [
        (np.zeros(9), 0.1, {}, r"\[..., frames, values\]"),
        (np.full((9, 2), np.nan), 0.1, {}, "finite"),
        (np.zeros((9, 2)), np.zeros(8), {}, "do not fit"),
        (np.zeros((9, 2)), 0.1, {"relaxation": 2.5}, "between 0 and 2"),
    ],
)
def test_bad_input_is_named(signal, margins, options, message):
    with pytest.raises(InputError, match=message):
        smooth_signal(signal, margins, **options)
