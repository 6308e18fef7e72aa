"""A stand-in for SONIC's ZeroMQ input, written from its format and its rules of playback."""

import json
import math
import threading

import numpy as np
import zmq

AHEAD, HISTORY = 46, 5


class SonicStandIn:
    """Use it with `with`. It plays as far as the rules allow, which no real clock exceeds."""

    def __init__(self, address):
        self._address, self._ends = address, threading.Event()
        self.played, self.jumps, self.revised = [], 0, 0
        self._frames, self._oldest, self._cursor = {}, None, None

    def __enter__(self):
        self._thread = threading.Thread(target=self._listen)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._ends.set()
        self._thread.join()

    def _listen(self):
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.subscribe(b"pose")
            socket.connect(self._address)
            while (ready := socket.poll(200)) or not self._ends.is_set():
                if ready:
                    [message] = socket.recv_multipart()
                    self._merge(decode(message))

    def _merge(self, arrays):
        numbers = arrays["frame_index"].tolist()
        first, last = numbers[0], numbers[-1]
        assert numbers == list(range(first, last + 1))
        if self._cursor is None:
            self._oldest = self._cursor = first
        elif not (
            self._oldest < first <= min(max(self._frames) + 1, self._cursor + 200)
            and last > max(self._frames)
        ):
            self.jumps, self._cursor = self.jumps + 1, first
        self._oldest = min(max(self._cursor - HISTORY, self._oldest), first)
        rows = np.hstack([arrays["body_quat"], arrays["joint_pos"], arrays["joint_vel"]])
        for number, row in zip(numbers, rows, strict=True):
            if number <= self._cursor and number in self._frames:
                self.revised += not np.allclose(row, self._frames[number], atol=1e-5)
            self._frames[number] = row
        while last - self._cursor >= AHEAD:
            self.played.append(self._frames[self._cursor])
            self._cursor += 1

    def motion(self):
        """What it played: the pelvis's WXYZ, and angles and speeds in Isaac Lab's order."""
        return np.split(np.array(self.played), [4, 33], axis=1)


def decode(message):
    assert message.startswith(b"pose")
    header, data = json.loads(message[4:1284].rstrip(b"\0")), message[1284:]
    assert (header["v"], header["endian"], header["count"]) == (1, "le", 1)
    arrays, offset = {}, 0
    for field in header["fields"]:
        dtype, shape = {"f32": "<f4", "i64": "<i8"}[field["dtype"]], field["shape"]
        array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        arrays[field["name"]], offset = array, offset + array.nbytes
    assert offset == len(data)
    return arrays
