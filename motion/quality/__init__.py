"""Judging a clip: `judge(clip).passed`, with every measure frame by frame."""

from .verdict import Measure, Peak, Verdict, check_options, judge

check_clip = judge

__all__ = ["Measure", "Peak", "Verdict", "check_clip", "check_options", "judge"]
