"""The body parts of known skeletons, from `presets.toml`."""

import tomllib
from functools import cache
from pathlib import Path

from ..skeleton import Skeleton


@cache
def _presets() -> dict[str, dict]:
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text("utf-8"))


def preset(skeleton: Skeleton) -> dict[str, str]:
    """Joint names by part, if the skeleton has the joints of a known one; else empty."""
    names = [name for name in skeleton.joint_names if not name.endswith("_end")]
    for each in _presets().values():
        parts = each["parts"]
        if len(names) in each["joints"] and {*parts.values(), *each.get("also", ())} <= set(names):
            return dict(parts)
    return {}
