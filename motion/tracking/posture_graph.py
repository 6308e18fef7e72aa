"""The posture graph: postures from captured motion, and the transitions seen between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...core import FormatError, InputError, StrPath, atomic_path, file_errors, load_bytes
from ..clip import Clip
from ..edit import resampled
from ..formats.archive import Archive
from ..geometry import rotations
from ..ik import Rig
from .posture_rig import SEGMENTS, PostureRig, mirrored_postures

VERSION = 1
MAX_POSTURES = 20_000
MERGE_DEGREES = 13.0

_FPS = 30.0
_STEPS = 32767  # quaternions are stored as 16-bit integers
_SHIPPED = Path(__file__).parent / "data" / "postures.npz"


@dataclass(frozen=True, eq=False)
class PostureGraph:
    """Postures and their transitions, for any skeleton. Each stands for its mirror image too."""

    postures: np.ndarray
    """[N, 15, 4], as `posture_rig` defines them."""
    edges: np.ndarray
    """[E, 2] from and to. N + n is the mirror image of posture n."""
    credit: str = ""
    """Whose motion it was made from."""

    def both_sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Postures [2N, 15, 4] with their mirror images, and the edges among all of them."""
        count = len(self.postures)
        edges = np.concatenate([self.edges, (self.edges + count) % (2 * count)])
        return np.concatenate([self.postures, mirrored_postures(self.postures)]), edges


def build_posture_graph(
    clips: Iterable[tuple[Clip, Rig]], *, merge_degrees: float = MERGE_DEGREES, credit: str = ""
) -> PostureGraph:
    """Collect the postures of clips, each with its rig.

    A frame joins the nearest posture if their segments' rotations differ by less than
    `merge_degrees` (root mean square), and otherwise becomes a posture. Raises `InputError` for no
    clips or more than `MAX_POSTURES`.
    """
    if not 0 < merge_degrees <= 90:
        raise InputError(f"Postures merge within 0 to 90 degrees, not {merge_degrees:g}.")
    # The matrices of two rotations that are θ apart have the inner product 1 + 2 cos θ.
    alike = len(SEGMENTS) * (1 + 2 * np.cos(np.radians(merge_degrees)))
    known = np.empty(
        (2 * MAX_POSTURES, len(SEGMENTS) * 9), np.float32
    )  # each, then its mirror image
    postures: list[np.ndarray] = []
    edges: set[tuple[int, int]] = set()
    for clip, rig in clips:
        frames = PostureRig(rig).postures(resampled(clip, _FPS) if clip.fps > _FPS else clip)
        last = None
        for posture in frames:
            pair = rotations.xyzw_to_matrix(np.stack([posture, mirrored_postures(posture)]))
            pair, node = pair.reshape(2, -1).astype(np.float32), 2 * len(postures)
            likeness = known[:node] @ pair[0]
            if likeness.max(initial=-np.inf) >= alike:
                node = int(likeness.argmax())
            elif len(postures) == MAX_POSTURES:
                raise InputError(
                    f"These clips have more than {MAX_POSTURES:,} postures, which is the limit. "
                    f"Merge within more than {merge_degrees:g} degrees."
                )
            else:
                known[node : node + 2] = pair
                postures.append(posture)
            if last is not None and last != node:
                edges.add((last, node))
            last = node
    if not postures:
        raise InputError("A posture graph needs at least one clip.")
    number, side = np.divmod(np.array(sorted(edges), np.int64).reshape(-1, 2), 2)
    return PostureGraph(np.array(postures), number + side * len(postures), credit)


def write_posture_graph(graph: PostureGraph, path: StrPath) -> None:
    """Write the graph atomically as an NPZ file."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file,
            posture_graph_version=VERSION,
            parts=SEGMENTS,
            postures=np.rint(graph.postures * _STEPS).astype(np.int16),
            edges=graph.edges.astype(np.uint16),
            credit=graph.credit[:9999] or " ",
        )


def read_posture_graph(path: StrPath) -> PostureGraph:
    """Read what `write_posture_graph` wrote. Raises `FormatError` for any other file."""
    with file_errors(path):
        archive = Archive(load_bytes(Path(path)))
        if "posture_graph_version" not in archive:
            raise FormatError("it is not a posture graph. Make one with `motionserve postures`.")
        if (version := archive.scalar("posture_graph_version")) != VERSION:
            raise FormatError(
                f"it has format {version:g}, and this motionserve reads format {VERSION}."
            )
        postures = archive.numbers("postures", None, len(SEGMENTS), 4) / _STEPS
        edges = (
            archive.numbers("edges", None, 2) if archive.array("edges").size else np.zeros((0, 2))
        )
        if len(postures) > MAX_POSTURES:
            raise FormatError(f"it has more than {MAX_POSTURES:,} postures, which is the limit.")
        if np.abs(np.linalg.norm(postures, axis=-1) - 1).max() > 0.01:
            raise FormatError("its postures are not unit quaternions.")
        if np.any((edges < 0) | (edges >= 2 * len(postures))):
            raise FormatError("an edge leads to no posture.")
        credit = "".join(archive.names("credit")).strip()
    return PostureGraph(rotations.normalize(postures), edges.astype(np.int64), credit)


@cache
def builtin_posture_graph() -> PostureGraph:
    """The built-in graph, which is mostly walking, running and gestures."""
    return read_posture_graph(_SHIPPED)
