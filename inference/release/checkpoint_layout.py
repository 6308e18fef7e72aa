"""Reading NVIDIA's preview release: PyTorch Lightning checkpoints, loaded as tensors only."""

import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..bundle import ModelError, Weights
from .contents import ReleaseTensors, check_skeleton, read_state_dicts
from .integrity import check_downloaded
from .locate import ReleaseFiles, run_folder


def read(files: ReleaseFiles) -> ReleaseTensors:
    """Map the release's tensors. Raises `ModelError` for a damaged file or another skeleton."""
    contents = read_state_dicts(files, map_tensors)
    skeleton = run_folder(files.parts["pose"]) / "skeleton"
    try:
        parents, joints = (_array(_load(skeleton / name)) for name in ("parents.p", "joints.p"))
    except ModelError:  # a bundle does not need them
        return contents
    if parents is not None and joints is not None:
        check_skeleton(parents, joints, skeleton)
    return contents


def map_tensors(path: Path) -> Weights:
    """Memory-map a checkpoint's `state_dict`, or a plain dictionary of tensors."""
    loaded = _load(path)
    state = loaded.get("state_dict", loaded) if isinstance(loaded, dict) else None
    if not isinstance(state, dict):
        raise ModelError(f"{path} is not a checkpoint: it holds no dictionary of tensors.")
    arrays = {str(name): _array(value) for name, value in state.items()}
    return {name: array for name, array in arrays.items() if array is not None}


def check_checksums(path: Path) -> None:
    """Raise `ModelError` if a tensor fails its CRC, which tells damage from retraining."""
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.CRC:  # 0 where PyTorch was told to compute none
                    with archive.open(member) as file:
                        while file.read(2**20):
                            pass
    except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(f"{path} is damaged ({error!s:.120}). Fetch it again.") from error


def _load(path: Path) -> Any:
    check_downloaded(path)
    _check_archive(path)
    try:
        import torch
    except ImportError as error:
        raise ModelError(
            f"Reading {path.name} needs PyTorch: pip install 'motionserve[train]'. "
            "`motionserve model pull g1` does without it."
        ) from error
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL (\S+)", str(error))
        raise ModelError(
            f"{path} holds {f'the Python object {named[1]:.80}' if named else 'more than tensors'}"
            ", and loading that could run code. Save its state_dict alone where it was trained."
        ) from error
    except Exception as error:  # a damaged pickle can raise anything
        reason = str(error).partition("\n")[0]
        raise ModelError(f"{path} is a damaged checkpoint ({reason:.120}).") from error


def _check_archive(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise ModelError(f"{path} is not a checkpoint of PyTorch 1.6 or later, a zip archive.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise ModelError(f"{path} is cut short or damaged. Fetch it again.") from error
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        # PyTorch would map the compressed bytes as though they were the tensors.
        raise ModelError(f"{path} has been compressed. Use the file as PyTorch saved it.")


def _array(value: Any) -> np.ndarray | None:
    import torch

    if not isinstance(value, torch.Tensor):
        return None
    try:
        return (value.float() if value.dtype == torch.bfloat16 else value).detach().numpy()
    except (TypeError, RuntimeError):  # sparse, quantised or without data
        return None
