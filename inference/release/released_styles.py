"""The 15 released styles, from `.mbstyle` files or `G1-clip.ckpt`, with ours for any missing."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core import InputError, sha256_of
from ...motion import g1
from ...styles import DURATIONS, Style, builtin_styles
from ...styles.mbstyle import read_mbstyle
from ...styles.style import MAX_FRAMES
from ..bundle import ModelError
from . import checkpoint_layout, published
from .integrity import check_downloaded
from .locate import ReleaseFiles

_CLIP_SHAPES = {
    "global_joint_positions": (len(g1.SKELETON), 3),
    "global_joint_rotations": (len(g1.SKELETON), 3, 3),
    "global_headings": (),
    "global_root_positions": (3,),
}
"""Of one frame."""
_LENGTHS = "num_frames_per_clip"


def read_styles(files: ReleaseFiles) -> list[Style]:
    """Read the styles that came with `files`: the released ones first, with their viewer keys."""
    if files.clips is not None:
        found = {style.name: style for style in _read_clips(files.clips)}
    else:
        found = {}
        for path in files.mbstyles.values():
            check_downloaded(path)
            style = read_mbstyle(path)
            if found.setdefault(style.name, style) is not style:
                raise ModelError(f"{path} is a second style named {style.name}. Remove one.")
    released = [
        replace(found.pop(name), key=facts.key, description=facts.description)
        for name, facts in published.G1.styles.items()
        if name in found
    ]
    return [*released, *found.values()]


def with_builtin_styles(styles: list[Style]) -> tuple[list[Style], str | None]:
    """Add our built-in styles for missing released ones. Also returns a note if any are missing."""
    missing = [name for name in published.G1.styles if name not in {s.name for s in styles}]
    if not missing:
        return styles, None
    builtin = [style for style in builtin_styles() if style.name in missing]
    lacking = [name for name in missing if name not in {style.name for style in builtin}]
    which = f" {', '.join(missing)}" if len(missing) < len(published.G1.styles) else ""
    note = f"The released styles{which} are not available"
    note += ", so motionserve's own stand in." if builtin else "."
    if builtin and lacking:
        note += f" That leaves out {', '.join(lacking)}."
    return [*styles, *builtin], note


def _read_clips(path: Path) -> list[Style]:
    bank, known = checkpoint_layout.map_tensors(path), published.G1.styles
    for name in (*_CLIP_SHAPES, _LENGTHS):
        if name not in bank:
            raise ModelError(f"{path} lacks the tensor {name}.")
    lengths = bank[_LENGTHS]
    if lengths.shape != (len(known),):
        raise ModelError(
            f"{path} has {lengths.size} clips, not the release's {len(known)}, and does not name "
            "them. Move it away, and add your clips with `motionserve style add`."
        )
    if lengths.dtype.kind not in "iu" or not 0 < lengths.min() <= lengths.max() <= MAX_FRAMES:
        raise ModelError(f"{path} is damaged: {_LENGTHS} must be from 1 to {MAX_FRAMES:,}.")
    for name, frame in _CLIP_SHAPES.items():
        shape = bank[name].shape
        if shape[:1] + shape[2:] != (len(known), *frame) or shape[1:2] < (lengths.max(),):
            raise ModelError(
                f"{path} is damaged: {name} has shape {list(shape)}, not "
                f"{[len(known), int(lengths.max()), *frame]} or longer."
            )

    styles, sha256 = [], sha256_of(path)
    for row, (name, facts) in enumerate(known.items()):
        positions, rotations, headings, root = (
            np.array(bank[key][row, : lengths[row]], np.float32) for key in _CLIP_SHAPES
        )
        headings += facts.heading_correction
        if facts.first_heading is not None:
            headings[0] = facts.first_heading
        durations = tuple(n for n in DURATIONS if n <= facts.longest)
        try:
            style = Style(
                name, facts.speed, positions, rotations, headings, root[:, ::2], durations
            )
        except InputError as error:
            raise ModelError(f"{path} is damaged. {error}") from error
        styles.append(replace(style, source_sha256=(sha256,)))
    return styles
