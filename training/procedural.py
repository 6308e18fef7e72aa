"""The procedural source of training windows: random commands, answered by the gait generator."""

from dataclasses import dataclass, replace

import numpy as np

from ..inference.architecture import FRAMES_PER_TOKEN, MAX_TOKENS
from ..motion import g1, rotations
from ..motion.features import FPS
from ..planner import Command
from ..styles import IDLE
from ..styles.style import DURATIONS, KEY_FRAMES, MAX_SPEED
from .body import to_qpos
from .footsteps import Orders, Track, Walkers
from .postures import random_postures, roughened
from .windows import STEERED_TOKENS, Batch, inbetween_windows, steered_windows

_HISTORY = 84  # frames before a window, in which a walker gets two earlier commands
_SLOWEST = 0.05  # m/s; a command for less is a stop
_ROUND = (0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0)
"""The batches that are made together; 1 marks those of a random length."""


@dataclass(frozen=True)
class Walks:
    """W windows of the longest length. Each one's command acts from its frame 4."""

    track: Track
    orders: Orders
    standing: Track
    """[W, 4] the walkers at rest in the posture that they are ordered to take."""


def procedural_batches(rng: np.random.Generator, size: int) -> list[Batch]:
    """A `Source`. Most windows are commands at the usual length; the rest are in-betweens."""
    lengths = np.where(_ROUND, rng.choice(DURATIONS, len(_ROUND)), STEERED_TOKENS)
    walks = random_walks(rng, lengths.repeat(size))
    batches = []
    for index, tokens in enumerate(lengths.tolist()):
        rows = index * size + np.arange(size)
        qpos = to_qpos(walks.track[rows, : FRAMES_PER_TOKEN * tokens])
        steered = round(size * (0.5 if _ROUND[index] else 0.92))
        rows = rows[:steered]
        commands = _commands(rng, walks.orders.velocity[rows], walks.orders.heading[rows])
        batch = steered_windows(qpos[:steered], commands, _key_frames(rng, walks, rows))
        batches.append(batch + inbetween_windows(rng, qpos[steered:]) if steered < size else batch)
    return batches


def random_walks(rng: np.random.Generator, tokens: np.ndarray) -> Walks:
    """A walk for each of `tokens` [W], the length within which it ends if it is a stop."""
    count = len(tokens)
    posture = random_postures(rng, count)
    walkers = Walkers(posture)
    usual = np.full(count, _seconds_to_stop(STEERED_TOKENS))
    orders = Orders(np.zeros(count, complex), np.zeros(count), posture, usual)

    # The last command is often recent, as under a restless hand.
    age = np.where(rng.random(count) < 0.3, rng.integers(1, 20, count), rng.integers(12, 70, count))
    second = _HISTORY + KEY_FRAMES - age
    first = rng.integers(0, second)
    earlier = _next_orders(rng, orders)
    later = _next_orders(rng, earlier)
    frames = []
    for frame in range(_HISTORY + KEY_FRAMES):
        orders = later.where(frame >= second, earlier.where(frame >= first, orders))
        walkers.receive(orders, (first == frame) | (second == frame))
        frames.append(walkers.advance(orders))
    del frames[:_HISTORY]

    # Half of all plans go on with the same command, unless that is to stand.
    same = rng.random(count) < np.where(orders.velocity == 0, 0.05, 0.5)
    orders = orders.where(same, _next_orders(rng, orders))
    # The controller turns the shorter way from the pelvis of frame 0.
    pelvis = frames[0].heading + rotations.wrap_angle(
        g1.heading(to_qpos(frames[0])) - frames[0].heading
    )
    heading = pelvis + rotations.wrap_angle(orders.heading - pelvis)
    orders = replace(orders, heading=heading, seconds=_seconds_to_stop(tokens))
    walkers.receive(orders, np.ones(count, bool))
    frames += [walkers.advance(orders) for _ in range(FRAMES_PER_TOKEN * MAX_TOKENS - KEY_FRAMES)]

    rest = Orders(np.zeros(count, complex), np.zeros(count), orders.posture, usual)
    standing = Track.stack([Walkers(orders.posture).advance(rest)] * KEY_FRAMES)
    return Walks(Track.stack(frames), orders, standing)


def _seconds_to_stop(tokens: np.ndarray | int) -> np.ndarray:
    return (FRAMES_PER_TOKEN * np.asarray(tokens) - KEY_FRAMES - 2) / FPS


def _next_orders(rng: np.random.Generator, before: Orders) -> Orders:
    count = len(before.heading)

    def mixture(*parts: tuple[float, np.ndarray | float]) -> np.ndarray:
        shares, values = zip(*parts, strict=True)
        return np.choose(rng.choice(len(parts), count, p=shares), values)

    anywhere, compass = rng.uniform(-np.pi, np.pi, (2, count)), rng.integers(-4, 4, (2, count))
    turn = mixture(
        (0.35, 0.0),
        (0.2, rng.normal(0, 0.3, count)),
        (0.35, anywhere[0]),
        (0.1, compass[0] * np.pi / 4),
    )
    bearing = mixture((0.45, 0.0), (0.3, anywhere[1]), (0.25, compass[1] * np.pi / 4))
    speed = mixture(
        (0.24, 0.0),
        (0.1, 1.0),
        (0.2, rng.uniform(_SLOWEST, 0.6, count)),
        (0.39, rng.uniform(0.25, 1.6, count)),
        (0.07, rng.uniform(1.5, MAX_SPEED, count)),
    )
    # Small enough to go unseen, this decides which way an exact about-turn goes.
    heading = before.heading + turn + rng.normal(0, 1e-3, count)
    keeps_posture = rng.random((count, 1)) < 0.6
    posture = np.where(keeps_posture, before.posture, random_postures(rng, count))
    return Orders(speed * np.exp(1j * (heading + bearing)), heading, posture, before.seconds)


def _commands(rng: np.random.Generator, velocity: np.ndarray, heading: np.ndarray) -> list[Command]:
    """Commands that the walkers' orders obey. A stop is mostly `idle`, else a goal underfoot."""
    commands = []
    for wish, angle, chance in zip(velocity, heading, rng.random(len(heading)), strict=True):
        face = np.sin(angle), np.cos(angle)
        if wish == 0 and chance < 0.9:
            move = tuple(rng.uniform(-1, 1, 2)) if chance < 0.1 else (0.0, 0.0)  # to be ignored
            commands.append(Command(IDLE, move=move, face=face))
        else:
            wish = wish or complex(*rng.normal(0, _SLOWEST / 4, 2))
            commands.append(Command("walk", move=(wish.imag, wish.real), face=face))
    return commands


def _key_frames(rng: np.random.Generator, walks: Walks, rows: np.ndarray) -> np.ndarray:
    """Each walker's posture as a style [B, 4, 36]: standing, or in the middle of another's walk."""
    count = len(rows)
    others = rng.integers(len(walks.orders.heading), size=count)
    striding = walks.track[others, -KEY_FRAMES:].holding(walks.orders.posture[rows])
    kind = rng.random(count)
    qpos = np.where(kind[:, None, None] < 0.3, to_qpos(striding), to_qpos(walks.standing[rows]))
    return roughened(rng, qpos, np.where(kind < 0.4, rng.uniform(0.2, 1.2, count), 0.0))
