"""Stand-ins for Unitree's meshes: a box for each."""

import itertools

import numpy as np

from motionserve.motion.shapes.meshes import FILES

_QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def box(size=(0.06, 0.04, 0.02)):
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size
    triangles = [corners[[a, *pair]] for a, b, c, d in _QUADS for pair in ((b, c), (c, d))]
    rows = (bytes(12) + each.astype("<f4").tobytes() + bytes(2) for each in triangles)
    return bytes(80) + (12).to_bytes(4, "little") + b"".join(rows)


def write_meshes(folder):
    (folder / "assets").mkdir(parents=True)
    for name in FILES:
        (folder / f"assets/{name}.STL").write_bytes(box())
    (folder / "LICENSE").write_text("A licence.")
    return folder
