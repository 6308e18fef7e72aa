"""A stride: one cycle of a gait, which repeats without a seam."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core import InputError
from ..motion import g1
from ..motion.features import FPS
from ..motion.geometry.qpos_curves import continuous

STRIDE_FRAMES = range(8, 4 * FPS + 1)
"""The lengths that a stride can have, at 30 FPS."""
MIN_STRIDE_LENGTH = 0.12  # m


@dataclass(frozen=True, eq=False)
class Stride:
    """One cycle of a gait on a straight line. The style's forward is +Z.

    Raises `InputError` unless `qpos` is a cycle of `STRIDE_FRAMES` that travels.
    """

    qpos: np.ndarray
    """[N + 1, 36] at 30 FPS. The last frame is the first again, one stride further on."""

    def __post_init__(self) -> None:
        # A copy of what a file would hold, so that a style plans the same before it is stored.
        g1.checked_qpos(self.qpos)
        qpos = continuous(np.asarray(self.qpos, np.float32))
        object.__setattr__(self, "qpos", qpos)
        is_closed = np.abs(qpos[-1] - qpos[0])[2:].max() < 1e-3
        if len(self) not in STRIDE_FRAMES or not is_closed or abs(self.travel) < MIN_STRIDE_LENGTH:
            raise InputError(
                f"A stride lasts {STRIDE_FRAMES[0]} to {STRIDE_FRAMES[-1]} frames, and ends in its "
                f"first pose at least {MIN_STRIDE_LENGTH:g} m further on."
            )

    def __len__(self) -> int:
        return len(self.qpos) - 1

    @property
    def seconds(self) -> float:
        return len(self) / FPS

    @property
    def travel(self) -> complex:
        """Metres from the first frame to the last, as z + ix."""
        return complex(*(self.qpos[-1, :2] - self.qpos[0, :2]))

    @property
    def speed(self) -> float:
        """m/s."""
        return abs(self.travel) / self.seconds

    def turned(self, radians: float) -> Self:
        """The stride turned to the left."""
        return type(self)(g1.turned(self.qpos, (0.0, 0.0), np.array(radians)))


def pelvis_yaw(qpos: np.ndarray) -> np.ndarray:
    """The pelvis's turn [...] about the vertical. Unlike its heading, it holds when lying prone."""
    return np.angle((qpos[..., 3] + 1j * qpos[..., 6]) ** 2)


def turned_on_the_spot(qpos: np.ndarray, ground: np.ndarray, radians: np.ndarray) -> np.ndarray:
    """Poses [..., 36], each turned by its `radians` and put over its `ground`, as z + ix."""
    xz = np.stack([np.imag(ground), np.real(ground)], -1)
    return g1.turned(qpos[..., None, :], xz, radians)[..., 0, :]
