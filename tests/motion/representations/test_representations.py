"""Laws that hold for every representation, on every skeleton and over batches."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, features, g1
from motionserve.motion.geometry import rotations
from motionserve.motion.representations import (
    KimodoRepresentation,
    MotionBricksRepresentation,
    TmrRepresentation,
)
from motionserve.motion.skeletons import SKELETONS
from support.poses import gliding_qpos, wandering

KIMODO, TMR = KimodoRepresentation(g1.SKELETON), TmrRepresentation(g1.SKELETON)
BRICKS = MotionBricksRepresentation()
ALL = [
    *(KimodoRepresentation(skeleton) for skeleton in SKELETONS.values()),
    TMR,
    TmrRepresentation(SKELETONS["somaskel77"], upstream=True),
    BRICKS,
]
every = pytest.mark.parametrize("representation", ALL, ids=repr)


@cache
def batch(skeleton):
    """Positions and rotations of 2 × 3 motions of 8 frames."""
    motions = [wandering(skeleton, 8, seed).forward_kinematics() for seed in range(6)]
    return tuple(np.reshape(part, (2, 3, *part[0].shape)) for part in zip(*motions, strict=True))


@cache
def encoded(representation):
    values = representation.encode(*batch(representation.skeleton))
    values.flags.writeable = False  # no operation may change its input
    return values


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-9, strict=True)


@every
def test_decoding_undoes_encoding(representation):
    positions = batch(representation.skeleton)[0]
    for source in (None, "positions"):
        decoded = representation.decode(encoded(representation), joints_from=source)
        assert_same(decoded.positions, positions)


@every
def test_moving_the_features_is_moving_the_motion(representation):
    random = np.random.default_rng(0)
    angles, shifts = random.uniform(-4, 4, (2, 3)), random.normal(size=(2, 3, 2))
    positions, world = batch(representation.skeleton)
    turn = rotations.heading_to_matrix(angles)[:, :, None]
    moved = positions @ turn.mT + np.insert(shifts, 1, 0, axis=-1)[:, :, None, None]
    assert_same(
        representation.translate(representation.rotate(encoded(representation), angles), shifts),
        representation.encode(moved, turn[:, :, None] @ world),
    )


@every
def test_canonical_features_forget_place_and_heading(representation):
    canonical = representation.canonicalize(encoded(representation))
    assert_same(canonical[..., 0, [0, 2, 3, 4]], np.tile([0.0, 0, 1, 0], (2, 3, 1)))
    random = representation.canonicalize_randomly(canonical, np.random.default_rng(0))
    assert len(np.unique(representation.heading(random)[..., 0])) == 6
    assert_same(representation.root_position(random)[..., 0, ::2], np.zeros((2, 3, 2)))
    assert_same(representation.canonicalize(representation.translate(random, (3, 4))), canonical)


def test_the_local_root_integrates_back_to_the_global_one():
    root, body = KIMODO.split(KIMODO.canonicalize(encoded(KIMODO)))
    assert (root.shape[-1], body.shape[-1]) == (5, KIMODO.body_layout.width)
    assert_same(KIMODO.global_root(KIMODO.local_root(root)), root)


def test_the_root_alone_can_be_centred_on_any_frame():
    root, frames = KIMODO.split(encoded(KIMODO))[0], np.array([[0, 3, 7], [1, -1, 2]])
    centred = KIMODO.translate_to(root, frame=frames)
    assert_same(centred[[[0], [1]], [0, 1, 2], frames][..., [0, 2]], np.zeros((2, 3, 2)))
    assert_same(KIMODO.local_root(centred), KIMODO.local_root(root))


def test_padding_plays_no_part():
    lengths = np.array([[8, 5, 1], [5, 2, 8]])
    positions, world = batch(g1.SKELETON)
    padded = np.where((np.arange(8) < lengths[..., None])[..., None, None], positions, np.nan)
    values = KIMODO.encode(padded, world, lengths=lengths)
    local = KIMODO.local_root(values, lengths=lengths)
    for index in np.ndindex(2, 3):
        valid = (*index, slice(lengths[index]))
        alone = KIMODO.encode(positions[valid], world[valid])
        assert_same(values[valid], alone)
        assert_same(local[valid], KIMODO.local_root(alone))
        assert not values[index][lengths[index] :].any()


def test_tmr_bodies_do_not_depend_on_the_heading():
    clip = wandering(g1.SKELETON)
    assert_same(TMR.encode_clip(clip.turned(2))[:, 5:], TMR.encode_clip(clip)[:, 5:])


def test_motionbricks_features_are_the_planners():
    motion = g1.forward_kinematics(gliding_qpos())
    planners = features.dual_features(*motion)[:, features.DUAL.columns(features.GLOBAL)]
    assert_same(BRICKS.encode_clip(Clip.from_qpos(gliding_qpos())), planners)


@pytest.mark.parametrize("skeleton", SKELETONS.values(), ids=SKELETONS)
def test_a_clip_comes_back_with_its_contacts(skeleton):
    root = [0, -skeleton.rest_positions()[:, 1].min(), 0]
    standing = Clip(skeleton, np.tile(root, (2, 1)), np.tile([0, 0, 0, 1], (2, len(skeleton), 1)))
    kimodo = KimodoRepresentation(skeleton)
    clip = kimodo.decode(kimodo.encode_clip(standing)).clip()
    assert_same(clip.positions(), standing.positions())
    assert clip.contacts.all()


def test_joint_columns_allow_for_a_block_without_the_root():
    knee = ["left_knee_skel"]
    assert KIMODO.joint_columns("positions", knee).tolist() == [[17, 18, 19]]
    assert TMR.joint_columns("positions", knee).tolist() == [[14, 15, 16]]
    assert KIMODO.joint_columns("rotations_6d", knee).tolist() == [list(range(131, 137))]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: KIMODO.encode(batch(g1.SKELETON)[0]), "needs global_rotations"),
        (lambda: TMR.encode(np.zeros((34, 3))), "axis of one or more frames"),
        (lambda: TMR.encode(np.zeros((4, 30, 3))), r"\[..., 34, 3\]"),
        (lambda: TMR.encode(np.zeros((2, 4, 34, 3)), lengths=[4, 5]), "from 1 to 4"),
        (lambda: TMR.encode_clip(replace(wandering(g1.SKELETON), fps=60)), "at 30 FPS"),
        (lambda: TMR.decode(encoded(TMR), joints_from="rotations"), "is positions here"),
        (lambda: TMR.decode(encoded(TMR)[0, 0]).clip(), "no rotations"),
        (lambda: KIMODO.decode(encoded(KIMODO)).clip(), "one sequence"),
        (lambda: KIMODO.rotate(encoded(TMR), 1.0), "417"),
        (lambda: KIMODO.rotate(encoded(KIMODO), np.zeros(8)), r"radians must have shape \[2, 3\]"),
        (lambda: KIMODO.translate_to(encoded(KIMODO), frame=8), "0 to 7"),
        (lambda: TMR.joint_columns("positions", ["pelvis_skel"]), "leaves the root out"),
        (lambda: TMR.joint_columns("contacts", ["pelvis_skel"]), "not laid out by joint"),
        (lambda: TMR.joint_columns("colour", ["pelvis_skel"]), "No feature block"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
