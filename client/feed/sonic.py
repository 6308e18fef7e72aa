"""The ZeroMQ input of NVIDIA's SONIC whole-body controller, in version 1 of its format."""

import json
import socket
import threading
from typing import Self

import numpy as np

from ...core import MotionServeError
from ...motion.formats.robot import ISAAC_LAB_ORDER
from ...motion.reference import Trajectory

PORT, TOPIC = 5556, "pose"
HEADER_BYTES = 1280

_DTYPES = {"f32": "<f4", "i64": "<i8"}


class SonicPublisher:
    """A feed's output, bound to `host` and `port` (0 picks one). Close it, or use `with`.

    SONIC plays a frame only while 46 lie ahead, and jumps unless each message starts and ends later
    than the last. So each has the next 50 frames, of which it can play the first five.

    Raises `MotionServeError` if the address cannot be bound.
    """

    rate, ahead, committed = 50.0, 50, 5

    def __init__(self, host: str = "127.0.0.1", port: int = PORT, topic: str = TOPIC) -> None:
        import zmq

        self.subscribed = threading.Event()
        """Set once a subscriber has asked for the topic."""
        self._topic = topic.encode()
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)  # a PUB that is told of subscriptions
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket.ipv6 = family == socket.AF_INET6
            name = f"[{address[0]}]" if self._socket.ipv6 else address[0]
            self._socket.bind(f"tcp://{name}:{port or '*'}")
        except (OSError, UnicodeError, zmq.ZMQError) as error:
            self.close()
            raise MotionServeError(f"Cannot publish on {host:.80}:{port}: {error}.") from None
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.destroy(linger=500)

    def send(self, index: int, states: Trajectory) -> None:
        """Publish states, the first of which has the frame index `index`."""
        if self._socket.poll(0):
            request = self._socket.recv()
            if request.startswith(b"\x01") and self._topic.startswith(request[1:]):
                self.subscribed.set()
        fields = {
            "joint_pos": ("f32", states.qpos[:, 7 + ISAAC_LAB_ORDER]),
            "joint_vel": ("f32", states.qvel[:, 6 + ISAAC_LAB_ORDER]),
            "body_quat": ("f32", states.qpos[:, 3:7]),
            "frame_index": ("i64", index + np.arange(len(states))),
        }
        listed = [{"name": n, "dtype": kind, "shape": a.shape} for n, (kind, a) in fields.items()]
        header = json.dumps({"v": 1, "endian": "le", "count": 1, "fields": listed}).encode()
        arrays = (array.astype(_DTYPES[kind]).tobytes() for kind, array in fields.values())
        self._socket.send(b"".join([self._topic, header.ljust(HEADER_BYTES, b"\0"), *arrays]))
