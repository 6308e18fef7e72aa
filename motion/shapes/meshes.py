"""Reading Unitree's STL meshes of the G1, simplified enough to draw a crowd."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core import FormatError, StrPath, cache_folder, describe_placeholder
from .. import g1

MAX_FILE_BYTES = 32 * 2**20
CELL = 0.004
"""Metres. Corners that share a cube of this size become one."""

_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_DARK = ("pelvis", "hip_pitch_link", "ankle_roll_link", "head_link", "logo_link", "rubber_hand")
_ON_TORSO = ("waist_pitch_skel", (0.0, -0.044, 0.0039635))
_LIMBS = [name for name in g1.HINGE_NAMES if name.startswith(("left", "right"))]

FILES: dict[str, tuple[str, tuple[float, float, float]]] = {
    "pelvis": ("pelvis_skel", (0, 0, 0)),
    "pelvis_contour_link": ("pelvis_skel", (0, 0, 0)),
    "waist_yaw_link_rev_1_0": ("waist_yaw_skel", (0, 0, 0)),
    "waist_roll_link_rev_1_0": ("waist_roll_skel", (0, 0, 0)),
    "torso_link_rev_1_0": ("waist_pitch_skel", (0, 0, 0)),
    "head_link": _ON_TORSO,
    "logo_link": _ON_TORSO,
    "left_rubber_hand": ("left_wrist_yaw_skel", (0.003, 0, 0.0415)),
    "right_rubber_hand": ("right_wrist_yaw_skel", (-0.003, 0, 0.0415)),
    **{f"{name}_link": (f"{name}_skel", (0, 0, 0)) for name in _LIMBS},
}
"""Each STL file's name without its extension: the joint that carries it, and its place there."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """One link's triangles, with the name of its joint and whether it is drawn dark."""

    joint: str
    dark: bool
    vertices: np.ndarray
    """[V, 3] float32, in the joint's frame."""
    triangles: np.ndarray
    """[T, 3], counter-clockwise from outside."""


def pulled_folder() -> Path:
    """Where `motionserve model pull g1-meshes` puts them."""
    return cache_folder() / "g1-meshes"


def find_meshes(folder: StrPath | None = None) -> list[Mesh]:
    """The meshes in `folder`, or else those that were pulled, or else none."""
    if folder is None and not pulled_folder().is_dir():
        return []
    return read_meshes(pulled_folder() if folder is None else folder)


def read_meshes(folder: StrPath) -> list[Mesh]:
    """The meshes in the folder of the STL files, or in its `assets` or `meshes` subfolder.

    Raises `FormatError` if one is missing or damaged.
    """
    if not Path(folder).is_dir():
        raise FormatError(f"There is no folder of meshes at {folder}.")
    folders = (Path(folder, name) for name in ("xmls/assets", "meshes", "assets", ""))
    found = {path.name.lower(): path for each in folders for path in each.glob("*.[sS][tT][lL]")}
    if missing := [name for name in FILES if f"{name}.stl" not in found]:
        raise FormatError(
            f"{folder} lacks {missing[0]}.STL, and {len(missing) - 1} more of the G1's "
            f"{len(FILES)} meshes. They are in MuJoCo Menagerie's unitree_g1/assets."
        )
    meshes = []
    for name, (joint, place) in FILES.items():
        corners = read_stl(found[f"{name}.stl"])[..., [1, 2, 0]] + np.array(place, np.float32)
        cell = CELL / 4 if name == "logo_link" else CELL
        meshes.append(Mesh(joint, name.endswith(_DARK), *_simplified(corners, cell)))
    return meshes


def read_stl(path: Path) -> np.ndarray:
    """The corners [T, 3, 3] in metres of a binary STL file of a robot's link.

    Raises `FormatError` if it is over `MAX_FILE_BYTES`, damaged, or larger than 2 m.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FormatError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, the limit for a mesh.")
    data = path.read_bytes()
    if problem := describe_placeholder(data):
        raise FormatError(f"{path} {problem}")
    count = int.from_bytes(data[80:84], "little")
    if not count or len(data) != 84 + count * _TRIANGLE.itemsize:
        raise FormatError(f"{path} is cut short, or is not a binary STL file.")
    corners = np.frombuffer(data, _TRIANGLE, offset=84)["corners"]
    if not np.abs(corners).max() < 2:
        raise FormatError(f"{path} is not of a size to be a link of the G1 in metres.")
    return corners


def _simplified(corners: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Vertex clustering. Corners in one cell move to one point, but share a vertex only where their
    faces look the same way, so thin shells keep both sides and edges stay sharp.
    """
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    axis = np.abs(normals).argmax(-1)
    side = 2 * axis + (normals[np.arange(len(axis)), axis] > 0)
    points = corners.reshape(-1, 3).astype(np.float64)
    cubes = (np.floor(points / cell).astype(np.int64) + 4096) @ (8192 ** np.arange(3))
    cube = np.unique(cubes, return_inverse=True)[1]
    middles = np.stack([np.bincount(cube, c) for c in points.T], -1) / np.bincount(cube)[:, None]
    a, b, c = cube.reshape(-1, 3).T
    kept = (6 * cube.reshape(-1, 3) + side[:, None])[(a != b) & (b != c) & (c != a)]
    used, triangles = np.unique(np.unique(kept, axis=0), return_inverse=True)
    return middles[used // 6].astype(np.float32), triangles.reshape(-1, 3)
