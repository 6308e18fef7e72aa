"""NumPy record types that pass a rig and its goals to the compiled code."""

import numpy as np

BALL, HINGE, DIRECT, SPHERICAL, FIXED = range(5)
POSITION, ORIENTATION, FLOOR = range(3)

JOINT = np.dtype(
    [
        ("kind", "i8"),
        ("parent", "i8"),
        ("offset", "f8", 3),
        ("mount", "f8", 4),
        ("axis", "f8", 3),
        ("bend_axis", "f8", 3),
        ("low", "f8", 3),  # twist or hinge angle, bend, spread
        ("high", "f8", 3),
    ]
)
GOAL = np.dtype([("kind", "i8"), ("joint", "i8"), ("offset", "f8", 3)])

DOF = np.dtype([("row", "i8"), ("above", "i8"), ("axis", "f8", 3)])
"""One degree of freedom: its row of the pose, the next one toward the root or -1, and its axis
in the joint's frame. The root's three shifts have the pose's last row and the world's axes."""
