"""Retargeting as commands do it: `--to` and `--pairs`, and the pairs that they print."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer

from ..core import InputError
from ..motion import Clip, Skeleton
from ..motion.edit import at_rest
from ..motion.formats import read_figure, warn_about
from ..motion.humanoid import PARTS
from ..motion.retarget import Pairs, Retargeted, read_pairs, retarget_with_report, travel_scale
from ..motion.skeletons import NAMED, named_skeleton
from .output import note, table_lines
from .text import printable

if TYPE_CHECKING:
    from ..motion.formats.glb.character import Character

SKELETON_HELP = "g1, somaskel30, somaskel77, smplx22, vrm, or a BVH, GLB or VRM of your own."

To = Annotated[
    str | None, typer.Option("--to", metavar="SKELETON", help=f"Retarget to {SKELETON_HELP}")
]
PairsFile = Annotated[
    Path | None,
    typer.Option("--pairs", metavar="FILE", help="TOML that overrides the pairs of joints found."),
]


@dataclass(frozen=True)
class Target:
    figure: Clip
    character: "Character | None"
    pairs: Pairs
    file: Path | None = None
    """The user's own, unless it is one of our skeletons."""

    @classmethod
    def open(cls, name: str, pairs: Path | None = None) -> Self:
        given = Pairs() if pairs is None else read_pairs(pairs)
        if name in NAMED:
            return cls(at_rest(named_skeleton(name)), None, given)
        if not Path(name).exists():
            raise InputError(
                f"{name!r:.200} is neither a skeleton nor a file. Give {SKELETON_HELP}"
            )
        figure, character = read_figure(name)
        if character is None and name.lower().endswith(".gltf"):
            note(f"{Path(name).name}: only its skeleton is used. A .glb would keep its mesh.")
        return cls(figure, character, given, Path(name))

    @classmethod
    def optional(cls, name: str | None, pairs: Path | None) -> Self | None:
        if name is None and pairs is not None:
            raise InputError("--pairs is for retargeting. Give --to as well.")
        return None if name is None else cls.open(name, pairs)

    def own(self, clip: Clip, source: Path) -> Clip:
        """An animation of the figure's own file needs no retargeting, even if it moves bones."""
        ours, theirs = self.figure.skeleton, clip.skeleton
        if (
            self.file
            and self.file.samefile(source)
            and ours.joint_names == theirs.joint_names
            and not ours.matches(theirs)
        ):
            return replace(clip, skeleton=ours, local_translation=clip.translations())
        return clip

    def scale_from(self, source: Clip | Skeleton) -> float:
        """The factor by which `retarget` multiplies ground positions in motion like `source`."""
        skeleton = source.skeleton if isinstance(source, Clip) else source
        if skeleton.matches(self.figure.skeleton):
            return 1.0
        return travel_scale(source, self.figure, pairs=self.pairs)

    def retarget(self, clip: Clip, *, foot_lock: bool = True, quiet: bool = False) -> Clip:
        """The clip on this skeleton, after printing how the two were paired."""
        if clip.skeleton.matches(self.figure.skeleton):
            return clip
        result = retarget_with_report(clip, self.figure, pairs=self.pairs, foot_lock=foot_lock)
        if not quiet:
            note("\n".join([*_pair_lines(result), *map(str, result.notes)]))
        else:
            warn_about(clip.skeleton.name, result.notes)
        return result.clip


def _pair_lines(result: Retargeted) -> list[str]:
    both = result.source.names(), result.target.names()
    rows = [[part, *(printable(names.get(part, "-")) for names in both)] for part in PARTS]
    return table_lines([["part", "source", "target"], *rows])
