"""Keeping a human clip's upper body when `plan` plays it as an action and writes a character.

The planner knows only the G1, which has no neck or fingers, a stiff back and a wide body.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..motion import Clip, g1
from ..motion.edit import resampled
from ..motion.geometry.curves import smoothstep
from ..motion.geometry.rotations import slerp_xyzw
from ..motion.humanoid import Anatomy
from ..motion.retarget import retarget_with_report
from ..planner import Plan
from ..styles import KEY_FRAMES
from .retargeting import Target

_FADE_SECONDS = 0.5


@dataclass(frozen=True)
class _Playing:
    action: str
    start: int
    stop: int
    """The frame after the last that is played, which is early if the next step cuts it short."""


def with_human_actions(
    clip: Clip, target: Target, sources: Mapping[str, Clip], plans: list[tuple[int, Plan]]
) -> Clip:
    """The planned `clip` on the target, with everything above the pelvis straight from the clips
    in `sources` while they play. `plans` are those that made it, each with its first frame."""
    humans = {
        name: retarget_with_report(source, target.figure, pairs=target.pairs)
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
    return upper[body.skeleton.descendants[body.neck() + body.both("wrist")].any(axis=0)[upper]]


def _playings(
    plans: list[tuple[int, Plan]], frames: int, lengths: dict[str, int]
) -> list[_Playing]:
    """An action's plan is a transition and then its clip, and it `lasts` until that nearly ends."""
    found = []
    for (first, plan), (end, _) in zip(plans, [*plans[1:], (frames, None)], strict=True):
        name = plan.command.action if plan.command else None
        if name in lengths and plan.lasts is not None:
            stop = first + plan.lasts + KEY_FRAMES
            if first + KEY_FRAMES < (start := stop - lengths[name]) < end:
                found.append(_Playing(name, start, min(stop, end + KEY_FRAMES)))
    return found
