"""Keeping a human clip's upper body when it is played as an action by a character.

The planner knows only the G1, which has no neck or fingers, a stiff back and a wide body.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Clip, g1
from ...motion.edit import resampled
from ...motion.geometry.curves import smoothstep
from ...motion.geometry.rotations import slerp_xyzw
from ...motion.humanoid import Anatomy
from ...motion.retarget import Pairs, retarget_with_report
from ...styles import KEY_FRAMES
from ..plan import Plan

_FADE_SECONDS = 0.5


@dataclass(frozen=True)
class _Playing:
    action: str
    start: int
    stop: int
    """The frame after the last that is played, which is early if the next step cuts it short."""


def with_human_actions(
    clip: Clip,
    figure: Clip,
    sources: Mapping[str, Clip],
    plans: list[tuple[int, Plan]],
    pairs: Pairs | None = None,
) -> Clip:
    """The planned `clip` on `figure`, with everything above the pelvis straight from the clips
    in `sources` while they play. `plans` are those that made it, each with its first frame."""
    humans = {
        name: retarget_with_report(source, figure, pairs=pairs)
        for name, source in sources.items()
        if not g1.SKELETON.matches(source.skeleton) and not g1.SKELETON.matches(clip.skeleton)
    }
    poses = {name: resampled(human.clip, clip.fps) for name, human in humans.items()}
    local, fade = clip.local_rotation_xyzw.copy(), round(_FADE_SECONDS * clip.fps)
    for playing in _playings(plans, len(clip), {name: len(each) for name, each in poses.items()}):
        upper = _kept_joints(humans[playing.action].target, clip)
        frames = np.arange(max(playing.start - fade, 0), min(playing.stop + fade, len(clip)))
        own = poses[playing.action].local_rotation_xyzw
        own = own[np.clip(frames - playing.start, 0, len(own) - 1)][:, upper]
        outside = np.maximum(playing.start - frames, frames + 1 - playing.stop)
        share, cells = smoothstep(outside, fade, 0)[:, None], np.ix_(frames, upper)
        local[cells] = slerp_xyzw(local[cells], own, share)
    return replace(clip, local_rotation_xyzw=local)


def _kept_joints(body: Anatomy, clip: Clip) -> np.ndarray:
    """The upper body; or only head and hands, if its parts hang apart as Rigify's do."""
    upper = body.upper_body()
    if clip.local_translation is None or np.ptp(clip.local_translation[:, upper], 0).max() < 1e-6:
        return upper
    below = body.skeleton.descendants[body.neck() + body.both("wrist")]
    return upper[below[:, upper].any(axis=0)]


def _playings(
    plans: list[tuple[int, Plan]], frames: int, lengths: dict[str, int]
) -> list[_Playing]:
    """When each action of `lengths` frames is played. One may go on through several plans."""
    stops: dict[tuple[str, int], int] = {}
    for (first, plan), (end, _) in zip(plans, [*plans[1:], (frames, None)], strict=False):
        name, progress = plan.command and plan.command.action, plan.action
        if name in lengths and progress and progress.body != "exit":
            begins = (
                progress.start
                if progress.body == "upper"
                else progress.end + KEY_FRAMES - lengths[name]
            )
            if (start := first + begins - plan.start) < end:
                stays = progress.held and progress.body == "whole"
                stops[name, start] = end if stays else min(start + lengths[name], end + KEY_FRAMES)
    return [_Playing(name, start, stop) for (name, start), stop in stops.items()]
