"""The GGUF distribution of motion-bricks.cpp."""

import numpy as np

from ...core.gguf_file import read_gguf
from ...motion.features import DUAL
from ...motion.statistics import Statistics
from ..architecture import STAGES, StageName
from ..bundle import ModelError, Weights, check_tensors
from .contents import ReleaseTensors, check_skeleton
from .integrity import check_downloaded
from .locate import ReleaseFiles

_COMPONENTS = {"root": "root", "pose": "pose", "vq": "vq-decoder", "support": "support"}


def read(files: ReleaseFiles) -> ReleaseTensors:
    """Map the release's tensors. Raises `ModelError` for mixed revisions or another skeleton."""
    opened = {}
    for part, component in _COMPONENTS.items():
        check_downloaded(files.parts[part])
        opened[part] = read_gguf(files.parts[part], component)

    revisions = {
        part: file.metadata.get("motionbricks.upstream_revision") for part, file in opened.items()
    }
    for part, revision in revisions.items():
        if revision != revisions["pose"]:
            raise ModelError(
                f"This is a mixed set: {files.parts[part]} is of upstream revision "
                f"{revision!r:.60}, but {files.parts['pose'].name} of {revisions['pose']!r:.60}. "
                "Take all four files from one release."
            )

    support, where = dict(opened["support"].tensors), files.parts["support"]
    skeleton = (support.pop(name, np.empty(0)) for name in ("joint_parents", "neutral_joints"))
    check_skeleton(*skeleton, where=where)
    check_tensors(support, {"motion_mean": (DUAL.width,), "motion_std": (DUAL.width,)}, str(where))
    weights: dict[StageName, Weights] = {
        stage: {_full_name(name): tensor for name, tensor in opened[stage].tensors.items()}
        for stage in STAGES
    }
    return weights, Statistics(np.array(support["motion_mean"]), np.array(support["motion_std"]))


def _full_name(name: str) -> str:
    """GGUF names stay under 64 bytes, for which three of the root network's lose `self_`."""
    return name.replace(".attn.", ".self_attn.")
