"""Where training windows come from.

Random commands are answered by walkers in the captured gait, because the captures themselves never
say what was commanded. Requests between two poses are answered by the captures and by the walkers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...inference import FRAMES_PER_TOKEN, MAX_TOKENS
from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...planner import Command
from ...styles import DURATIONS, IDLE, KEY_FRAMES, MAX_SPEED, Style
from ..gait.default_styles import standing_qpos, styles_for_gait
from ..gait.footsteps import TOP_FORWARD, Track, Walkers, WalkerTargets
from ..gait.parameters import Gait
from ..gait.whole_body import posture_of, to_qpos
from .augmentation import crouch_postures, perturb_endpoints, perturb_key_frames, random_postures
from .captures import CaptureSampler
from .windows import STEERED_TOKENS, Batch, inbetween_windows, steered_windows

_HISTORY = 84  # frames before a window, in which a walker gets two earlier commands
_MIN_SPEED = 0.05  # m/s; a command for less is a stop
_RANDOM_LENGTH = (0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0)
"""For each batch of a round: 1 if its length is random, 0 if it is `STEERED_TOKENS`."""
_STEERED_SHARES = (0.9, 0.4)
"""The share of a batch that is commands: at the usual length, and at a random one."""
_PIVOT_SHARE = 0.15  # of the commands: random ones seldom leave a walker in mid-pivot
_CAPTURED_SHARE = 0.6  # of the other windows
_LENGTH_CHOICES = (*DURATIONS, DURATIONS[0], DURATIONS[0])  # gaits ask for the shortest


@dataclass(frozen=True)
class Rollouts:
    """W simulated windows of the longest length. Each one's targets apply from its frame 4."""

    track: Track
    orders: WalkerTargets


class WindowSampler:
    """Samples training batches, from a gait and postures fitted to `takes` of qpos [F, 36].

    A call returns 16 batches of `size` windows: the same ones for the same random state.
    """

    def __init__(self, takes: Sequence[np.ndarray] = ()) -> None:
        takes = [*takes, *map(g1.mirrored, takes)]
        self.gait = Gait.of(takes) if takes else Gait.plain()
        self.styles: list[Style] = styles_for_gait(self.gait)
        self._captures = CaptureSampler(takes, self.gait) if takes else None
        postures = {style.name: posture_of(style.qpos[0]) for style in self.styles}
        self._idle, self._builtin = postures[IDLE], np.unique(list(postures.values()), axis=0)

    def __call__(self, rng: np.random.Generator, size: int) -> list[Batch]:
        random_lengths = rng.choice(_LENGTH_CHOICES, len(_RANDOM_LENGTH))
        lengths = np.where(_RANDOM_LENGTH, random_lengths, STEERED_TOKENS)
        steered = np.round(size * np.take(_STEERED_SHARES, _RANDOM_LENGTH)).astype(int)
        longest = self._captures.longest if self._captures else 0
        captured = (_CAPTURED_SHARE * (size - steered)).astype(int)
        captured *= FRAMES_PER_TOKEN * lengths <= longest
        walked = size - captured
        asked = np.concatenate([np.arange(n) < k for n, k in zip(walked, steered, strict=True)])
        wanted, captured_keys = self._postures(rng, len(asked))
        rollouts = self.rollouts(rng, lengths.repeat(walked), wanted, free=~asked)

        batches = []
        for index, rows in enumerate(np.split(np.arange(len(asked)), np.cumsum(walked)[:-1])):
            frames, count = FRAMES_PER_TOKEN * int(lengths[index]), int(steered[index])
            qpos, rows = to_qpos(rollouts.track[rows, :frames], self.gait), rows[:count]
            commands = _commands(rng, rollouts.orders.velocity[rows], rollouts.orders.heading[rows])
            keys = self._key_frames(rng, rollouts, rows)
            keys = np.where(np.isnan(captured_keys[rows]), keys, captured_keys[rows])
            batch, others = steered_windows(qpos[:count], commands, keys), qpos[count:]
            if self._captures and captured[index]:
                drawn = self._captures.windows(rng, int(captured[index]), frames)
                others = np.concatenate([others, drawn])
            batches.append(
                batch + inbetween_windows(rng, perturb_endpoints(rng, others))
                if len(others)
                else batch
            )
        return batches

    def rollouts(
        self, rng: np.random.Generator, tokens: np.ndarray, wanted: np.ndarray, free: np.ndarray
    ) -> Rollouts:
        """Simulate a walker for each of `tokens` [W], the length within which a stop must end.

        Each ends in its `wanted` posture [W, 19]. The `free` [W] ones may also step to a goal or
        crouch, which no command asks for.
        """
        count = len(tokens)

        def sometimes(share: float | np.ndarray) -> np.ndarray:
            return rng.random(count) < share

        def before(posture: np.ndarray, share: float) -> np.ndarray:
            return np.where(sometimes(share)[:, None], self._postures(rng, count)[0], posture)

        had = before(wanted, 0.25)
        had_first = before(had, 0.35)
        orders = WalkerTargets.to_stand(had_first, float(_seconds_to_stop(STEERED_TOKENS)))
        walkers = Walkers(self.gait, had_first)
        # The last command is often recent, as when a user steers rapidly.
        age = np.where(sometimes(0.25), rng.integers(1, 20, count), rng.integers(12, 70, count))
        second = _HISTORY + KEY_FRAMES - age
        first = rng.integers(0, second)
        earlier = _random_targets(rng, orders)
        later = replace(_random_targets(rng, earlier), posture=had)
        # The history is too short for two commands and a sprint, so some hold one throughout.
        second = np.where((np.abs(later.velocity) > 2) & sometimes(0.6), first // 4, second)
        arriving = free & (tokens >= STEERED_TOKENS) & sometimes(0.55)
        slowed = np.where(sometimes(0.45), 0, 1 / np.maximum(np.abs(later.velocity), 1))
        later = replace(later, velocity=later.velocity * np.where(arriving, slowed, 1))
        pivoting, (ahead, pivot) = ~free & sometimes(_PIVOT_SHARE), _pivot_targets(rng, later)
        # Most pivots are under way, since one takes two or three plans.
        begun = pivoting & (pivot.velocity != 0) & sometimes(0.7)
        earlier, first = ahead.where(pivoting, earlier), np.where(pivoting, 0, first)
        later = pivot.where(begun, ahead.where(pivoting, later))
        second = np.where(begun, _HISTORY + KEY_FRAMES - rng.integers(6, 34, count), second)
        frames = []
        for frame in range(_HISTORY + KEY_FRAMES):
            orders = later.where(frame >= second, earlier.where(frame >= first, orders))
            walkers.receive(orders, (first == frame) | (second == frame))
            frames.append(walkers.advance(orders))
        del frames[:_HISTORY]

        # Half of all plans go on with the same command, unless that is to stand.
        same = sometimes(np.where(orders.velocity == 0, 0.05, 0.5))
        orders = orders.where(same, _random_targets(rng, orders))
        orders = _goal_targets(rng, walkers, orders).where(arriving, pivot.where(pivoting, orders))
        stoops = (free & ~arriving & (orders.velocity == 0) & sometimes(0.7))[:, None]
        # The controller turns the shorter way from the pelvis of frame 0.
        pelvis = frames[0].heading + rotations.wrap_angle(
            g1.heading(to_qpos(frames[0], self.gait)) - frames[0].heading
        )
        orders = replace(
            orders,
            heading=pelvis + rotations.wrap_angle(orders.heading - pelvis),
            posture=np.where(stoops, crouch_postures(rng, wanted), wanted),
            seconds=_seconds_to_stop(tokens),
        )
        walkers.receive(orders, np.ones(count, bool))
        frames += [
            walkers.advance(orders) for _ in range(FRAMES_PER_TOKEN * MAX_TOKENS - KEY_FRAMES)
        ]
        return Rollouts(Track.stack(frames), orders)

    def _postures(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample idle, built-in, captured and random `POSTURE` [count, 19].

        Also returns key frames [count, 4, 36] for some of the captured ones, and NaN for the rest.
        """
        kind, invented = rng.random((count, 1)), random_postures(rng, count)
        captured_keys, captured = np.full((count, KEY_FRAMES, g1.QPOS_WIDTH), np.nan), invented
        if self._captures:
            keys, captured = self._captures.styles(rng, count)
            captured_keys = np.where(kind[..., None] > 0.85, keys, captured_keys)
        choices = [self._idle, rng.choice(self._builtin, count), invented]
        return np.select([kind < 0.33, kind < 0.53, kind < 0.78], choices, captured), captured_keys

    def _key_frames(
        self, rng: np.random.Generator, rollouts: Rollouts, rows: np.ndarray
    ) -> np.ndarray:
        """Make key frames [B, 4, 36] of each walker's posture, standing or in mid-stride."""
        count, postures = len(rows), rollouts.orders.posture[rows]
        others = rng.integers(len(rollouts.orders.heading), size=count)
        striding = to_qpos(rollouts.track[others, -KEY_FRAMES:].holding(postures), self.gait)
        kind = rng.random(count)
        qpos = np.where(
            kind[:, None, None] < 0.15, striding, standing_qpos(postures, self.gait)[:, None]
        )
        noise = np.where(kind < 0.25, rng.uniform(0.2, 1.2, count), 0.0)
        return perturb_key_frames(rng, qpos, noise)


def _seconds_to_stop(tokens: np.ndarray | int) -> np.ndarray:
    return (FRAMES_PER_TOKEN * np.asarray(tokens) - KEY_FRAMES - 2) / FPS


def _random_targets(rng: np.random.Generator, before: WalkerTargets) -> WalkerTargets:
    count = len(before.heading)

    def mixture(*parts: tuple[float, np.ndarray | float]) -> np.ndarray:
        shares, values = zip(*parts, strict=True)
        return np.choose(rng.choice(len(parts), count, p=shares), values)

    anywhere, compass = rng.uniform(-np.pi, np.pi, (2, count)), rng.integers(-4, 4, (2, count))
    turn = mixture(
        (0.35, 0.0),
        (0.25, rng.normal(0, 0.3, count)),
        (0.32, anywhere[0]),
        (0.08, compass[0] * np.pi / 4),
    )
    bearing = mixture((0.42, 0.0), (0.28, anywhere[1]), (0.3, compass[1] * np.pi / 4))
    speed = mixture(
        (0.20, 0.0),
        (0.07, 1.0),
        (0.24, rng.uniform(_MIN_SPEED, 0.6, count)),
        (0.33, rng.uniform(0.25, 1.5, count)),
        (0.06, rng.uniform(1.5, 2.4, count)),
        (0.06, rng.uniform(2.4, TOP_FORWARD, count)),
        (0.04, rng.uniform(TOP_FORWARD, MAX_SPEED, count)),
    )
    # Runs go mostly ahead, and so do brisk walks.
    bearing = np.where(rng.random(count) < np.clip(speed - 0.7, 0, 0.8), 0.0, bearing)
    # Some reverse the stick at the same speed, mostly turning round with it.
    reverses = (rng.random(count) < 0.12) & (np.abs(before.velocity) > 0.6)
    turn = np.where(
        reverses, mixture((0.5, np.pi), (0.3, rng.normal(np.pi, 0.3, count)), (0.2, 0.0)), turn
    )
    back = np.angle(-before.velocity) - before.heading - np.pi * (turn != 0)
    speed, bearing = np.where(reverses, [np.abs(before.velocity), back], [speed, bearing])
    # Small enough to go unseen, this decides which way an exact about-turn goes.
    heading = before.heading + rotations.wrap_angle(turn + rng.normal(0, 1e-3, count))
    return replace(before, velocity=speed * np.exp(1j * (heading + bearing)), heading=heading)


def _pivot_targets(
    rng: np.random.Generator, like: WalkerTargets
) -> tuple[WalkerTargets, WalkerTargets]:
    """Make targets to go ahead or stand, and then to face about and do the same."""
    count = len(like.heading)
    speed = np.where(rng.random(count) < 0.3, 0.0, rng.uniform(0.7, 2.5, count))
    turn = rng.choice([-1, 1], count) * (np.pi - np.abs(rng.normal(0, 0.4, count)))
    ahead = replace(like, velocity=speed + 0j, heading=np.zeros(count))
    return ahead, replace(like, velocity=speed * np.exp(1j * turn), heading=turn)


def _goal_targets(
    rng: np.random.Generator, walkers: Walkers, orders: WalkerTargets
) -> WalkerTargets:
    """Make targets to stop up to 60 cm from each walker's rest point, and seldom behind it."""
    count = len(walkers.heading)
    way = rng.uniform(0.02, 0.6, count) * np.exp(2j * np.pi * rng.random(count))
    way += 0.35 * walkers.velocity * (1 - np.cos(np.angle(way) - np.angle(walkers.velocity)))
    turn = np.where(rng.random(count) < 0.5, rng.normal(0, 0.3, count), rng.uniform(-3, 3, count))
    goal, heading = walkers.rest_point + way, walkers.heading + turn
    return replace(orders, velocity=np.zeros(count, complex), heading=heading, goal=goal)


def _commands(rng: np.random.Generator, velocity: np.ndarray, heading: np.ndarray) -> list[Command]:
    """Express walkers' targets as commands. A stop is mostly `idle`, or else a tiny `move`."""
    commands = []
    for wish, angle, chance in zip(velocity, heading, rng.random(len(heading)), strict=True):
        face = np.sin(angle), np.cos(angle)
        if wish == 0 and chance < 0.9:
            move = tuple(rng.uniform(-1, 1, 2)) if chance < 0.1 else (0.0, 0.0)  # to be ignored
            commands.append(Command(IDLE, move=move, face=face))
        else:
            wish = wish or complex(*rng.normal(0, _MIN_SPEED / 4, 2))
            speed = max(abs(wish), 1.0)  # a `move` counts up to length 1
            commands.append(Command("walk", (wish.imag / speed, wish.real / speed), face, speed))
    return commands
