"""A release's tensors, and the reading that NVIDIA's two layouts share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ...motion import g1
from ...motion.features import DUAL
from ...motion.statistics import Statistics
from ..architecture import STAGES, StageName
from ..bundle import ModelError, Weights, check_tensors
from .integrity import check_downloaded
from .locate import ReleaseFiles, soma_error, statistics_folder

_PREFIXES = {"root": "backbone_net.", "pose": "backbone_net.", "vq": "pose_net."}
_SOMA_PREFIX = "mmm_net."
_SOMA_CODES = (5, 16)  # heads, and codes in each
_CODEBOOK = "quantizer.vq._codebook.embed"
_TRAINING_STATE = ("initted", "cluster_size", "embed_avg")
_IDENTIFYING_TENSORS = {
    "root": "backbone_net._proj_num_token_output_logit.weight",
    "pose": "backbone_net._proj_pose_output_logit.weight",
    "vq": f"pose_net.{_CODEBOOK}",
}
"""For each network, a tensor that no other has."""


ReleaseTensors = tuple[dict[StageName, Weights], Statistics]
"""Weights and feature statistics. The weights have a bundle's names, are not checked yet, and map
the files, so they take no memory."""


def read_state_dicts(files: ReleaseFiles, read: Callable[[Path], Weights]) -> ReleaseTensors:
    """Read each network's `state_dict` with `read`, and the statistics from `.npy` files.

    Raises `ModelError` for the SOMA model, or files from different training runs.
    """
    weights: dict[StageName, Weights] = {
        stage: _inference_weights(read(files.parts[stage]), stage, files.parts[stage])
        for stage in STAGES
    }
    values = {name: _read_npy(files.parts[name]) for name in ("mean", "std")}
    for stage in ("root", "vq"):
        for name, pose_values in values.items():
            path = statistics_folder(files.parts[stage]) / f"{name}.npy"
            if path.is_file() and not np.array_equal(_read_npy(path), pose_values):
                raise ModelError(
                    f"This is a mixed set: {path} differs from {files.parts[name]}, so the "
                    "networks were not trained on the same data. Take all three from one release."
                )
    return weights, Statistics(**values)


def check_skeleton(parents: np.ndarray, rest_positions: np.ndarray, where: Path) -> None:
    """Raise `ModelError` unless `parents` [34] and `rest_positions` [34, 3] (m) are the G1's."""
    expected = g1.SKELETON.rest_positions()
    if not (
        np.array_equal(parents.ravel(), g1.SKELETON.parents)
        and rest_positions.size == expected.size
        and np.allclose(rest_positions.reshape(expected.shape), expected, atol=1e-3)
    ):
        raise ModelError(f"The skeleton in {where} is not the G1's, the only one supported.")


def _inference_weights(state: Weights, stage: StageName, path: Path) -> Weights:
    codebook = state.get(_IDENTIFYING_TENSORS["vq"])
    has_soma_codebook = codebook is not None and codebook.shape[:2] == _SOMA_CODES
    if has_soma_codebook or any(name.startswith(_SOMA_PREFIX) for name in state):
        raise soma_error(path)
    held = [other for other, name in _IDENTIFYING_TENSORS.items() if name in state]
    if held and stage not in held:
        raise ModelError(
            f"This is a mixed set: {path} holds the {held[0]} network, not the {stage} network."
        )
    prefix = _PREFIXES[stage]
    own = {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
    if not own:
        raise ModelError(f"{path} is not a MotionBricks network: no tensor is named {prefix}*.")
    if stage == "vq":
        return {name: own[name] for name in own if name.startswith("decoder.") or name == _CODEBOOK}
    return {name: own[name] for name in own if not name.endswith(_TRAINING_STATE)}


def _read_npy(path: Path) -> np.ndarray:
    check_downloaded(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd headers, and of overflow
            values = np.lib.format.open_memmap(path, "r")
            if values.dtype.kind == "f" and values.size == DUAL.width:
                values = np.array(values, np.float32)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise ModelError(f"{path} is cut short or is not an .npy file. Fetch it again.") from error
    check_tensors({path.stem: values}, {path.stem: (DUAL.width,)}, str(path))
    return values
