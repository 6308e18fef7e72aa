"""Where the G1's links are, and bending its limbs onto targets, fast enough for every plan.

Everything is in MuJoCo's axes. A frame is a row of seven: an XYZW rotation, then a position.
"""

import numpy as np

from .. import g1
from .links import LINK_NAMES, PARENTS, TORSO

_LIMITS = g1.HINGE_LIMITS.copy()
# A knee or an elbow stops short of straight, from where it could bend the wrong way.
_LIMITS[["knee" in name for name in g1.HINGE_NAMES], 0] = 0.1
_LIMITS[["elbow" in name for name in g1.HINGE_NAMES], 1] = 1.3


def link_frames(qpos: np.ndarray) -> np.ndarray:
    """The frames [..., 30, 7] of the links of `LINK_NAMES` in the poses [..., 36]."""
    from .compiled.reaching import place_all

    rows = np.array(qpos, np.float64, order="C").reshape(-1, g1.QPOS_WIDTH)
    place_all(rows, world := np.empty((len(rows), len(LINK_NAMES), 7)))
    return world.reshape(*qpos.shape[:-1], *world.shape[1:])


def reach(
    qpos: np.ndarray,
    links: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    *,
    lever: float,
    stiffness: float = 0.0,
) -> np.ndarray:
    """The poses [F, 36] with the limbs that end in `links` [L] bent onto `targets` [F, L, 7].

    A target is the rotation of the link and the position of its point, of `points` [L, 3] in the
    links' frames. Where both cannot be met within the hinges' ranges, a radian of error counts as
    `lever` metres; at 0 the rotation is free. A radian by which a hinge moves counts as
    `stiffness` metres. The pelvis and the waist stay as they are.
    """
    from .compiled.reaching import reach_all

    limbs = np.array([[_first_of_limb(link), link] for link in links.tolist()])
    bent = np.array(qpos, np.float64, order="C")
    reach_all(
        bent,
        limbs,
        np.array(points, float),
        np.array(targets, float),
        float(lever),
        float(stiffness),
        _LIMITS,
    )
    return bent


def _first_of_limb(link: int) -> int:
    return link if PARENTS[link] in (0, TORSO) else _first_of_limb(link - 1)
