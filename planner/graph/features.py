"""The features of a graph's frames and transitions that searching and blending use.

They are computed once from the poses. Ground vectors are complex, in each clip's own place.
"""

from weakref import WeakKeyDictionary

import numpy as np

from ...motion import Clip
from ...motion.edit import PointClouds, ProjectedClouds, joint_positions
from ...motion.features import FPS
from ...motion.geometry import on_ground, unit
from ...styles import IDLE
from .motion_graph import MotionGraph

UNREACHABLE = 2**24
"""More frames than any way through a graph takes."""

# Speeds are in figure sizes a second.
REST_SPEED = 0.05
WALKING_SPEED = 0.12
_PLANTED_SPEED = 0.15
_SWAY_FRAMES = 10  # on either side; the hips sway once to and fro in about twice as many
_PACE_SECONDS = 0.2  # a difference in velocity counts as the way that it makes in this time
_DETOUR = 2.0  # times nearer that a frame of another label must be
_TURNING = 0.6  # rad/s
_BLOCK = 2048
_CACHED_GOALS = 64


class GraphFeatures:
    """Arrays for the N frames and T transitions of a graph. Get them with `features_of`."""

    def __init__(self, graph: MotionGraph) -> None:
        self._body, self._starts, self._window = graph.body, graph.clip_starts, graph.window
        body, count = graph.body, len(graph.frames)
        self.ground, self.facing = np.empty((2, count), complex)
        """[N] where the hips are, and the unit vectors that they face along."""
        points = np.empty((count, len(body.points) + len(body.feet), 3), np.float32)
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            clip = graph.frames.clip(block)
            self.ground[block], self.facing[block] = body.track(clip)
            points[block] = joint_positions(clip)[:, np.append(body.points, body.feet)]
        steps = self._shifted(points, 1) - self._shifted(points, -1)
        speeds = np.sqrt(np.einsum("npi,npi->np", steps, steps)) * (FPS / 2 / body.size)
        feet = slice(len(body.points), None)
        self.feet = on_ground(points[:, feet])
        """[N, 4], or [N, 0]."""
        self.planted = np.exp(-(np.minimum(speeds[:, feet] / _PLANTED_SPEED, 6) ** 2))
        """[N, 4] from 0 for a foot that moves to 1 for one that is still."""
        self.sketches = ProjectedClouds.of(
            PointClouds(points[:, : feet.start], body.weights, 1, FPS), usable=graph.live
        )

        self.smooth_ground, self.smooth_facing = (
            self._smooth(self.ground),
            unit(self._smooth(self.facing)),
        )
        """[N] `ground` and `facing` without the sway of each step."""
        self.velocity = (
            self._shifted(self.smooth_ground, 1) - self._shifted(self.smooth_ground, -1)
        ) * (FPS / 2)
        self.local_velocity = self.velocity * self.smooth_facing.conj()
        """[N] the velocity as the figure sees it: ahead, and to its left."""
        self.activity = self._smooth(speeds[:, : feet.start] @ body.weights, 4)
        """[N] the mean speed of the joints, in figure sizes a second."""
        self.rests = self._rests(graph)
        """[N] bool: the live frames to stop in."""
        self.stands_still = bool(self.activity[self.rests].min() < 3 * REST_SPEED)
        self.paces = {style: self._pace(graph, style) for style in graph.styles}
        """Each style's usual speed, in m/s."""
        self.straight = {style for style in graph.labels if self._goes_straight(graph, style)}
        """The labels that travel, and whose clips hold no turn to speak of."""

        source, target = graph.transitions.source, graph.transitions.target
        ahead, left, radians = graph.transitions.fit.astype(np.float64).T
        self.turn = np.exp(1j * radians) * self.facing[source] * self.facing[target].conj()
        laid = self.ground[source] + (ahead + 1j * left) * self.facing[source]
        self.shift = laid - self.turn * self.ground[target]
        """[T] `turn` and then `shift` lay a transition's target clip on its source clip."""

        self.roughness = (
            0.25 + 0.75 * (graph.transitions.distance.astype(float) / graph.threshold) ** 2
        )
        """[T] from a quarter for equal frames to 1 at the threshold."""

        self._distances: dict[tuple[str, complex], np.ndarray] = {}
        self._departures, self._groups = np.unique(source, return_index=True)
        self._arrivals = target + graph.window
        # Rising with the frames, and by more than any way's length from one clip to the next.
        clips = np.arange(len(graph.clip_names)).repeat(np.diff(graph.clip_starts))
        self._ramp = np.arange(count) + UNREACHABLE * clips

    def nearest(self, context: Clip, allowed: np.ndarray, wanted: np.ndarray) -> int:
        """The frame among `allowed` [N] that is most like the context's first two frames.

        One that is not `wanted` [N] must be much nearer: the way on from it may be through a stop.
        """
        points = joint_positions(context[:2])[:, self._body.points]
        points[..., ::2] -= points[0, 0, ::2].copy()
        sketch = ProjectedClouds.of(
            PointClouds(points, self._body.weights, 1, FPS), like=self.sketches
        )
        distances = sketch.squared_distances(self.sketches)[0]
        # Arms in a pose that the graph lacks would else match a frame that is about to stop.
        ground, facing = self._body.track(context[:2])
        own = (ground[1] - ground[0]) * FPS * facing[0].conjugate()
        distances = distances + np.abs(_PACE_SECONDS * (self.local_velocity[:-1] - own)) ** 2
        distances = distances * np.where(wanted[:-1], 1, _DETOUR**2)
        return int(np.where(allowed[:-1], distances, np.inf).argmin())

    def frames_to(self, goal: np.ndarray) -> np.ndarray:
        """[N] the fewest frames from each frame to one of the live frames `goal` [N].

        Each round allows one more transition. `UNREACHABLE` stands where no way leads there.
        """
        direct, known = np.where(goal, 0, UNREACHABLE), np.zeros(0)
        while True:
            # Playing on costs a frame for a frame, which the ramp turns into a running minimum.
            ways = np.minimum.accumulate((direct + self._ramp)[::-1])[::-1] - self._ramp
            if np.array_equal(ways, known):
                return ways.astype(np.int32)
            known = ways
            onward = np.minimum.reduceat(ways[self._arrivals], self._groups) + self._window
            direct[self._departures] = np.minimum(direct[self._departures], onward)

    def frames_to_motion(self, graph: MotionGraph, style: str, own: complex) -> np.ndarray:
        """`frames_to` the frames of a style that move most nearly at the velocity `own`.

        With it, a short search finds its way out of a long stretch of the wrong motion.
        """
        step = 0.15 * self._body.size
        key = style, step * complex(round(own.real / step), round(own.imag / step))
        if key not in self._distances:
            if len(self._distances) >= _CACHED_GOALS:
                del self._distances[next(iter(self._distances))]
            among = graph.live & graph.frames_of(style)
            moving = among & (np.abs(self.local_velocity) > WALKING_SPEED * self._body.size)
            off = np.abs(self.local_velocity - key[1])
            if style == IDLE:
                goal = self.rests
            elif moving.any() and self.paces[style]:
                goal = moving & (off <= np.quantile(off[moving], 0.01) + 1.5 * step)
            else:
                goal = among
            self._distances[key] = self.frames_to(goal)
        return self._distances[key]

    def _shifted(self, values: np.ndarray, frames: int) -> np.ndarray:
        """Each frame's value `frames` later, but not from beyond its clip."""
        lengths = np.diff(self._starts)
        first, last = self._starts[:-1].repeat(lengths), (self._starts[1:] - 1).repeat(lengths)
        return values[np.clip(np.arange(len(values)) + frames, first, last)]

    def _smooth(self, values: np.ndarray, reach: int = _SWAY_FRAMES) -> np.ndarray:
        """A running mean. Beyond its ends, a clip is taken to go on as it came."""
        kernel = np.full(2 * reach + 1, 1 / (2 * reach + 1))
        clips = np.split(values, self._starts[1:-1])
        padded = (np.pad(clip, reach, "reflect", reflect_type="odd") for clip in clips)
        return np.concatenate([np.convolve(clip, kernel, "valid") for clip in padded])

    def _rests(self, graph: MotionGraph) -> np.ndarray:
        """Where the figure stands still. If it never does, where it moves least."""
        among = graph.live & graph.frames_of(IDLE)
        return among & (self.activity <= max(REST_SPEED, np.quantile(self.activity[among], 0.02)))

    def _goes_straight(self, graph: MotionGraph, style: str) -> bool:
        turns = (
            self._shifted(self.smooth_facing, FPS // 2)
            * self._shifted(self.smooth_facing, -FPS // 2).conj()
        )
        rates = np.abs(np.angle(turns[graph.live & graph.frames_of(style)]))
        return bool(self.paces.get(style)) and rates.max() < _TURNING

    def _pace(self, graph: MotionGraph, style: str) -> float:
        speeds = np.abs(self.velocity[graph.live & graph.frames_of(style)])
        walking = speeds[speeds > WALKING_SPEED * self._body.size]
        if style == IDLE or len(walking) < 0.1 * len(speeds):
            return 0.0
        return round(float(np.quantile(walking, 0.7)), 2)  # the slower half is starts and turns


_FEATURES: WeakKeyDictionary[MotionGraph, GraphFeatures] = WeakKeyDictionary()


def features_of(graph: MotionGraph) -> GraphFeatures:
    """The graph's features, which are computed on first use and kept as long as the graph is."""
    if graph not in _FEATURES:
        _FEATURES[graph] = GraphFeatures(graph)
    return _FEATURES[graph]
