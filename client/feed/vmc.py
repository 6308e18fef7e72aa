"""The Virtual Motion Capture protocol: a humanoid's bones as OSC messages over UDP."""

import socket
from typing import Self

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from ...core import MotionServeError
from ...motion.avatar import BONES, STANDARD_AVATAR, Avatar
from ...motion.geometry.directions import GROUND
from ...motion.reference import Trajectory

PORT = 39539

_NAMES = [name[0].upper() + name[1:] for name in BONES]  # Unity's HumanBodyBones
_TO_UNITY = np.array([-1, 1, 1, 1, -1, -1, 1])
"""Unity is left-handed, with +X to a figure's right. This mirrors a position and an XYZW."""
_PER_BUNDLE = 13  # so that a packet is not fragmented


class VmcSender:
    """A feed's output, to the receiver at `host` and `port`. Close it, or use `with`.

    Receivers may apply the bones' positions too, so give the `avatar` that yours shows. Raises
    `MotionServeError` for a host that cannot be resolved.
    """

    rate, ahead, committed = 60.0, 1, 1

    def __init__(
        self, host: str = "127.0.0.1", port: int = PORT, avatar: Avatar = STANDARD_AVATAR
    ) -> None:
        try:  # IPv4 first, as that is what receivers listen on
            family, *_, self._address = min(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))
        except (OSError, UnicodeError) as error:
            raise MotionServeError(f"Cannot send to {host:.80}:{port}: {error}.") from None
        self._socket, self._avatar = socket.socket(family, socket.SOCK_DGRAM), avatar

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def send(self, index: int, states: Trajectory) -> None:
        """Send the first state. The root carries the travel, and the hips the rest."""
        pose = self._avatar.pose(states.qpos[0])
        root = np.r_[pose.hips * GROUND, 0, 0, 0, 1] * _TO_UNITY
        bones = np.hstack([self._avatar.offsets, pose.rotations_xyzw])
        bones[0, :3] = 0, pose.hips[1], 0
        messages = [
            build_msg("/VMC/Ext/Root/Pos", ["root", *root.tolist()]),
            *(
                build_msg("/VMC/Ext/Bone/Pos", [name, *values])
                for name, values in zip(_NAMES, (bones * _TO_UNITY).tolist(), strict=True)
            ),
            build_msg("/VMC/Ext/OK", [1]),
            build_msg("/VMC/Ext/T", [index / self.rate]),
        ]
        for start in range(0, len(messages), _PER_BUNDLE):
            bundle = OscBundleBuilder(IMMEDIATELY)
            for message in messages[start : start + _PER_BUNDLE]:
                bundle.add_content(message)
            self._socket.sendto(bundle.build().dgram, self._address)
