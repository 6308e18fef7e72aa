"""Finding the fingers of a hand."""

import numpy as np

from ..geometry.directions import perpendicular
from ..geometry.rotations import normalize
from .anatomy import Anatomy
from .joint_names import JointNames

FINGERS = ("thumb", "index", "middle", "ring", "little")

_WORDS = (
    {"thumb"},
    {"index", "pointer"},
    {"middle", "mid"},
    {"ring"},
    {"little", "pinky", "small"},
)
_VRM_TIP = "Distal"


def find_fingers(body: Anatomy, side: str, rest: np.ndarray) -> dict[str, list[int]]:
    """Each finger's joints from its knuckle to its tip, by the names in `FINGERS`.

    A file's bone map counts first, then the joints' names. Without either, a hand needs four or
    five fingers, and the thumb is the one that points most aside in the pose `rest` [J, 3].
    """
    skeleton, wrist = body.skeleton, body[f"{side}_wrist"]
    names, below = JointNames(skeleton), skeleton.descendants
    tips = np.flatnonzero(below[wrist] & (below.sum(axis=1) == 1) & ~names.extra).tolist()
    chains = [[j for j in body.between(wrist, tip) if below[j, tips].sum() == 1] for tip in tips]
    chains = [chain for chain in chains if len(chain) > 1]

    fingers = {}
    for finger, words in zip(FINGERS, _WORDS, strict=True):
        stated = skeleton.labels.bones.get(f"{side}{finger.title()}{_VRM_TIP}")
        marked = np.equal(skeleton.joint_names, stated) if stated else names.has_word(words)
        if chain := next((chain for chain in chains if marked[chain].any()), None):
            fingers[finger] = chain
    if not fingers and len(chains) in (4, 5):
        ends = rest[[chain[-1] for chain in chains]]
        directions = normalize(ends - rest[[chain[0] for chain in chains]])
        thumb = (directions @ directions.sum(axis=0)).argmin()
        along = normalize(directions.sum(axis=0) - directions[thumb])
        order = np.argsort(np.linalg.norm(perpendicular(ends - ends[thumb], along), axis=-1))
        fingers = {finger: chains[n] for finger, n in zip(FINGERS, order, strict=False)}

    def from_knuckle(chain: list[int]) -> list[int]:
        first, second = np.linalg.norm(rest[chain[:2]] - rest[wrist], axis=-1)
        return chain[1:] if len(chain) > 3 and first < 0.6 * second else chain  # a bone in the palm

    return {f: chain if f == "thumb" else from_knuckle(chain) for f, chain in fingers.items()}
