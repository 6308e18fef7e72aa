"""Collision avoidance by ORCA (van den Berg, Guy, Lin and Manocha, 2011), for walkers with inertia.

ORCA gives each pair of neighbours a half-plane of relative velocities that avoid a collision. It
is changed in two ways. All velocities are solved together, as the weighted nearest to those that
are preferred, so that one who has the right of way gives way less. And a walker takes up a velocity
with a lag, so what is kept apart is the place where it would stop, which does move at once.

Ground vectors are complex numbers z + ix.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...motion.geometry.ground import unit
from ...motion.ik.compiled import jit
from .floor_plan import CLEARANCE, MIN_CLEARANCE, FloorPlan

LAG = 0.35
"""Seconds in which a walker takes up a velocity, by the factor e."""
RADIUS = 0.33
"""Metres: half the distance that two G1s keep between their roots."""
BRAKING = 0.55
"""Seconds: no gap closes faster than its width in this time."""

_SETTLED_RADIUS = 0.27  # m
_HORIZON = 2.0  # s for which ORCA's velocities are free of collisions
_NEIGHBOURS, _RANGE = 10, 4.0  # and m
_OBSTACLES = 4  # the nearest
_ORCA_EFFORT = 1.0  # m/s by which one neighbour may change a velocity before it has to
_SWEEPS = 40


@dataclass(frozen=True)
class Bodies:
    """N walkers, in metres and m/s."""

    place: np.ndarray
    velocity: np.ndarray
    size: np.ndarray
    """As a multiple of the G1's."""
    top_speed: np.ndarray
    give: np.ndarray
    """How readily each one yields: 1 as a rule, and 0 for one whose velocity is fixed."""
    settling: np.ndarray
    """Whether each stands, or is nearly on its mark, which may be close to something."""
    group: np.ndarray
    """Only walkers with the same number meet."""

    def spacing(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The metres that pairs keep between their roots."""
        radius = np.where(self.settling[first] & self.settling[second], _SETTLED_RADIUS, RADIUS)
        return radius * (self.size[first] + self.size[second])

    @property
    def ahead(self) -> np.ndarray:
        """Where each would come to rest."""
        return self.place + LAG * self.velocity


Constraints = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""first, second, normal, bound, effort: (v[first] - v[second]) · normal ≥ bound, where that takes
no more than `effort`. A `second` of -1 is the floor, which stands still."""


def constraints_for(bodies: Bodies, floor: FloorPlan) -> Constraints:
    """The half-planes that keep `bodies` apart and off the obstacles. Later ones count for more."""
    first, second = _neighbours(bodies.ahead, bodies.group)
    rows = [*_reach(bodies), _orca(bodies, first, second), *_spacing(bodies, first, second)]
    rows += [_walls(bodies, floor)] if len(floor) else []
    columns = zip(*(np.broadcast_arrays(*row) for row in rows), strict=True)
    first, second, normal, bound, effort = map(np.concatenate, columns)
    return first, second, normal, bound, effort


def safe_velocities(bodies: Bodies, preferred: np.ndarray, constraints: Constraints) -> np.ndarray:
    """The velocities [N] nearest to `preferred` that meet the constraints."""
    velocity = np.append(preferred, 0j)
    _project(velocity, np.append(bodies.give, 0.0), *constraints)
    # What is left of a conflict is settled among the hard constraints alone, and between equals.
    hard = np.isinf(constraints[-1])
    _project(velocity, np.append(np.sign(bodies.give), 0.0), *(each[hard] for each in constraints))
    return velocity[:-1]


def _neighbours(places: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of which one is among the other's nearest, each once."""
    points = np.stack([np.real(places), np.imag(places), 2 * _RANGE * groups], -1)
    near = np.asarray(KDTree(points).query(points, _NEIGHBOURS + 1, distance_upper_bound=_RANGE)[1])
    own, column = np.nonzero((near < len(points)) & (near != np.arange(len(points))[:, None]))
    first, second = np.unique(np.sort([own, near[own, column]], axis=0), axis=1)
    return first, second


def _orca(bodies: Bodies, first: np.ndarray, second: np.ndarray) -> tuple:
    """The tangent to each pair's velocity obstacle that is nearest to their relative velocity."""
    offset = bodies.ahead[second] - bodies.ahead[first]
    closing = bodies.velocity[first] - bodies.velocity[second]
    radius = np.minimum(bodies.spacing(first, second), np.abs(offset))
    # The obstacle is a cone, cut off by a circle. Its normals lie within this angle of -offset.
    widest = np.arccos(radius / np.maximum(np.abs(offset), 1e-9))
    angle = np.angle((closing - offset / _HORIZON) / -unit(offset))
    normal = -unit(offset) * np.exp(1j * angle.clip(-widest, widest))
    return first, second, normal, (_dot(offset, normal) + radius) / _HORIZON, _ORCA_EFFORT


def _spacing(bodies: Bodies, first: np.ndarray, second: np.ndarray) -> list[tuple]:
    """In a crush ORCA has no solution. These always have, and keep everyone apart: where they would
    stop, and where they come nearest on the way there, so that a runner does not cut a corner."""
    now, ahead = (
        bodies.place[first] - bodies.place[second],
        bodies.ahead[first] - bodies.ahead[second],
    )
    share = (-_dot(now, ahead - now) / (np.abs(ahead - now) ** 2 + 1e-9)).clip(0, 1)
    spacing, on_the_way = bodies.spacing(first, second), (share < 1) & (np.abs(now) < _RANGE / 2)
    return [
        (
            first[rows],
            second[rows],
            unit(apart[rows]),
            (spacing - np.abs(apart))[rows] / BRAKING,
            np.inf,
        )
        for apart, rows in ((ahead, slice(None)), (now + share * (ahead - now), on_the_way))
    ]


def _walls(bodies: Bodies, floor: FloorPlan) -> tuple:
    distance, away = floor.distances(bodies.ahead)
    nearest = np.argsort(distance)[:, :_OBSTACLES]
    distance, away = (np.take_along_axis(each, nearest, 1) for each in (distance, away))
    own = np.arange(len(distance)).repeat(nearest.shape[1])
    clearance = np.where(bodies.settling[own], MIN_CLEARANCE, CLEARANCE)
    return own, -1, away.ravel(), (clearance - distance.ravel()) / BRAKING, np.inf


def _reach(bodies: Bodies) -> list[tuple]:
    """An octagon of the velocities that each walker can take up."""
    own, top = np.arange(len(bodies.place)), bodies.top_speed
    return [
        (own, -1, -np.exp(1j * (np.angle(bodies.velocity) + eighths * np.pi / 4)), -top, np.inf)
        for eighths in range(8)
    ]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.real(a * b.conj())


@jit.entry
def _project(
    velocity: np.ndarray,
    give: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    normal: np.ndarray,
    bound: np.ndarray,
    effort: np.ndarray,
) -> None:
    """Projected Gauss-Seidel on the constraints' impulses, which changes `velocity` in place."""
    impulse = np.zeros(len(bound))
    for _ in range(_SWEEPS):
        for row in range(len(bound)):
            a, b = first[row], second[row]
            both = give[a] + give[b]
            if both > 0:
                short = bound[row] - ((velocity[a] - velocity[b]) * normal[row].conjugate()).real
                change = min(max(impulse[row] + short, 0.0), effort[row]) - impulse[row]
                impulse[row] += change
                velocity[a] += change * give[a] / both * normal[row]
                velocity[b] -= change * give[b] / both * normal[row]
