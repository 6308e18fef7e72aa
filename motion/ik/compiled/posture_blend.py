"""The search of a posture graph, limb by limb. `tracking.posture_search` explains it."""

import math

import numpy as np

from .algebra import invert, mix, multiply, quaternion, rotate, vector
from .jit import entry, inner

FEATURES = 9
"""Of one tracker: its position, and where its X and Y axes point."""
_CUT = 3.0
"""Postures that are this many bandwidths further than the nearest get no share."""


@inner
def _describe(frames: np.ndarray, features: np.ndarray) -> None:
    """Each tracker as seen from the pelvis, which itself is described by where up is."""
    back = invert(quaternion(frames[7]))
    for tracker in range(6):
        position = rotate(back, mix(vector(frames[tracker]), 1.0, vector(frames[1]), -1.0))
        q = multiply(back, quaternion(frames[6 + tracker]))
        x, y = rotate(q, (1.0, 0.0, 0.0)), rotate(back if tracker == 1 else q, (0.0, 1.0, 0.0))
        at = FEATURES * tracker
        features[at], features[at + 1], features[at + 2] = position
        features[at + 3], features[at + 4], features[at + 5] = x
        features[at + 6], features[at + 7], features[at + 8] = y


@entry
def describe(frames: np.ndarray, features: np.ndarray) -> None:
    """Fill `features` [N, 54] from `frames` [N, 12, 4]: six positions, then six rotations."""
    for index in range(len(frames)):
        _describe(frames[index], features[index])


@entry
def blend(
    frames: np.ndarray,
    features: np.ndarray,
    importance: np.ndarray,
    poses: np.ndarray,
    limbs: np.ndarray,
    first_edges: np.ndarray,
    neighbours: np.ndarray,
    bandwidth: float,
    widening: float,
    jump: float,
    reached: np.ndarray,
    distances: np.ndarray,
    query: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    guess: np.ndarray,
) -> None:
    """Fill the joints of `guess`, and `distances` [6, N]; update `reached` [6, N].

    `features` is [54, N] and `importance` [6, 54]. `poses` is [J + 1, N, 4], with each joint's
    quaternions in one hemisphere. `query`, `nodes` and `shares` are work arrays.
    """
    _describe(frames, query)
    count = features.shape[1]
    for limb in range(6):
        if limb == 1:
            continue
        apart = distances[limb]
        for node in range(count):
            apart[node] = 0
        for feature in range(len(query)):
            weight, value, row = importance[limb, feature], query[feature], features[feature]
            if weight > 0:
                for node in range(count):
                    apart[node] += weight * (row[node] - value) * (row[node] - value)
        nearest = apart[0]
        for node in range(count):
            if apart[node] < nearest:
                nearest = apart[node]

        width, found, total = bandwidth + widening * nearest, 0, 0.0
        furthest = nearest + _CUT * width
        for node in range(count):
            if apart[node] <= furthest:
                share = math.exp((nearest - apart[node]) / width) - math.exp(-_CUT)
                nodes[found], shares[found] = node, share * (jump + reached[limb, node])
                total += shares[found]
                found += 1
        for node in range(count):
            reached[limb, node] = 0
        for index in range(found):
            node, share = nodes[index], shares[index] / total
            for edge in range(first_edges[node], first_edges[node + 1]):
                reached[limb, neighbours[edge]] += share

        for joint in range(len(limbs)):
            if limbs[joint] == limb:
                x = y = z = w = 0.0
                for index in range(found):
                    q, share = poses[joint, nodes[index]], shares[index]
                    x, y = x + share * q[0], y + share * q[1]
                    z, w = z + share * q[2], w + share * q[3]
                size = math.sqrt(x * x + y * y + z * z + w * w)
                guess[joint, 0], guess[joint, 1] = x / size, y / size
                guess[joint, 2], guess[joint, 3] = z / size, w / size
