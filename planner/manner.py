"""An agent's manner: how its tempo and its carriage differ from the next one's.

A model may give nearly the same motion whatever codes are drawn. So under Gumbel sampling each seed
also has a manner, which is taken out of what the model sees and put into what it returns.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..inference.sampling import uniform
from ..motion import g1
from ..motion.geometry.qpos_curves import difference, normalized, sampled
from ..styles import KEY_FRAMES
from .playback import Segment
from .state import AgentState

_TEMPO = 0.07
_SLOWEST_START = 0.6  # of its tempo, in the first plan from rest
_CARRIAGE = {  # rad, from and to, for the left arm. Arms are only ever held further out.
    "waist_yaw": (-0.06, 0.06),
    "waist_roll": (-0.03, 0.03),
    "waist_pitch": (-0.07, 0.07),
    "shoulder_pitch": (-0.15, 0.15),
    "shoulder_roll": (0.0, 0.12),
    "shoulder_yaw": (0.0, 0.15),
    "elbow": (-0.3, 0.2),
}
_FIRST_DRAW = 2**62  # of the seed's stream, far beyond those of its plans


@dataclass(frozen=True, eq=False)
class Manner:
    """A way of moving. Played at `tempo`, a motion is quicker by that factor."""

    tempo: float
    carriage: np.ndarray
    """[36] added to qpos."""

    def taken_out(self, context: np.ndarray) -> np.ndarray:
        """What `context` [4, 36] would be without this manner."""
        late = np.arange(KEY_FRAMES)[:, None] * (1 / self.tempo - 1)
        slope = difference(context[-1], context[0]) / (KEY_FRAMES - 1)
        return normalized(context + late * slope) - self.carriage

    def put_into(self, qpos: np.ndarray, contacts: np.ndarray) -> Segment:
        """A motion's qpos [F, 36] and contacts [F, 4] in this manner, and at most as long."""
        times = np.arange(min(int((len(qpos) - 1) / self.tempo) + 1, len(qpos))) * self.tempo
        return sampled(qpos, times)[0] + self.carriage, contacts[times.round().astype(int)]


def manner_of(state: AgentState, *, starts: bool = False, stops: bool = False) -> Manner | None:
    """The agent's manner, or None unless its sampling is `gumbel`.

    Each takes its own time over a plan that `starts` from rest, which puts a crowd out of step at
    once. One that `stops` is played as it is timed, so that it is not cut short.
    """
    if state.sampling != "gumbel":
        return None
    tempo, start, carriage = _drawn(state.seed)
    return Manner(1.0 if stops else tempo * (start if starts else 1.0), carriage)


@lru_cache(maxsize=1024)
def _drawn(seed: int) -> tuple[float, float, np.ndarray]:
    draws = _FIRST_DRAW + np.arange(2 + len(g1.HINGE_NAMES))
    tempo, start, *shares = uniform(np.array([seed], np.uint64), draws).tolist()
    carriage = np.zeros(g1.QPOS_WIDTH)
    for hinge, (name, share) in enumerate(zip(g1.HINGE_NAMES, shares, strict=True)):
        low, high = _CARRIAGE.get(name.removeprefix("left_").removeprefix("right_"), (0, 0))
        is_mirrored = name.startswith("right") and not g1.HINGE_AXES[hinge, 0]
        carriage[7 + hinge] = (low + share * (high - low)) * (-1 if is_mirrored else 1)
    return 1 + _TEMPO * (2 * tempo - 1), _SLOWEST_START + start * (1 - _SLOWEST_START), carriage
