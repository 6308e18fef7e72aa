"""A model on disk: a manifest, one safetensors file a stage, statistics and styles."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..core import MotionServeError, StrPath, atomic_path, describe_validation_error, sha256_of
from ..motion.features import DUAL
from ..motion.statistics import Statistics
from ..styles import IDLE, Style, read_style, write_style
from .architecture import STAGES, Architecture, Shapes, StageName

VERSION = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 2**20

Weights = Mapping[str, np.ndarray]

_STATISTICS = "statistics.safetensors"
_STATISTICS_SHAPES: Shapes = {"mean": (DUAL.width,), "std": (DUAL.width,)}
_NETWORK_FILES = (*(f"{stage}.safetensors" for stage in STAGES), _STATISTICS)
_FileName = Annotated[str, Field(pattern=r"^(\w+\.safetensors|styles/[\w-]+\.style)$")]


class ModelError(MotionServeError):
    """A model is missing, damaged, or cannot run as asked."""


class Origin(BaseModel):
    """The release files that a bundle was converted from."""

    model_config = ConfigDict(frozen=True)

    layout: str
    published_weights: bool
    """Whether the networks and the statistics all had the published hashes."""
    published_styles: bool
    """Whether all of the released styles were there, with the published hashes."""
    files: dict[str, str]
    """The SHA-256 of each file, by its part in the release."""


class Manifest(BaseModel):
    """The contents of a bundle's `manifest.json`."""

    model_config = ConfigDict(frozen=True)

    format: Literal["motionserve-bundle"] = "motionserve-bundle"
    version: int = VERSION
    name: str
    source: str
    licence: str
    skeleton: Literal["g1skel34"] = "g1skel34"
    fps: Literal[30] = 30
    architecture: Architecture
    files: dict[_FileName, str]
    """The SHA-256 of each file."""
    origin: Origin | None = None


class Bundle:
    """An opened bundle folder. Each file is checked against the manifest when it is read.

    Opening and reading raise `ModelError` if a file is missing or damaged.
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = _read_manifest(self.folder / MANIFEST)
        self.architecture = self.manifest.architecture
        for name in (*_NETWORK_FILES, f"styles/{IDLE}.style"):
            if name not in self.manifest.files:
                raise ModelError(f"{self.folder / MANIFEST} does not list {name}.")

    def __repr__(self) -> str:
        return f"Bundle({str(self.folder)!r})"

    @cached_property
    def identity(self) -> str:
        """A short hash that differs between models that would plan differently."""
        parts = [self.manifest.files[name] for name in _NETWORK_FILES]
        parts.append(self.architecture.model_dump_json())
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]

    @cached_property
    def statistics(self) -> Statistics:
        """The mean and standard deviation [418] of the `DUAL` features."""
        return Statistics(**self._tensors(_STATISTICS, _STATISTICS_SHAPES))

    @cached_property
    def styles(self) -> list[Style]:
        """The model's own styles, in the manifest's order."""
        names = [name for name in self.manifest.files if name.startswith("styles/")]
        return [read_style(self.checked_path(name)) for name in names]

    def weights(self, stage: StageName) -> dict[str, np.ndarray]:
        """Read one stage's float32 tensors, by name."""
        return self._tensors(f"{stage}.safetensors", self.architecture.shapes(stage))

    def verify(self) -> None:
        """Check every file's hash without loading the weights."""
        for name in self.manifest.files:
            self.checked_path(name)

    def checked_path(self, name: str) -> Path:
        """Return the path of one of the manifest's files, after checking its SHA-256."""
        path = self.folder / name
        if not path.is_file():
            raise ModelError(f"The model in {self.folder} is incomplete: {name} is missing.")
        if sha256_of(path) != self.manifest.files[name]:
            raise ModelError(
                f"{path} does not match its SHA-256 in the manifest: it is damaged or belongs to "
                "another model. Fetch, convert or train the model again."
            )
        return path

    def _tensors(self, name: str, shapes: Shapes) -> dict[str, np.ndarray]:
        path = self.checked_path(name)
        try:
            tensors = safetensors.numpy.load_file(path)
        except (safetensors.SafetensorError, TypeError) as error:
            raise ModelError(f"{path} is not a safetensors file of float32 ({error}).") from error
        check_tensors(tensors, shapes, str(path))
        return {key: tensor.astype(np.float32, copy=False) for key, tensor in tensors.items()}


def check_tensors(tensors: Weights, shapes: Shapes, where: str) -> None:
    """Raise `ModelError` for tensors that are missing, unknown, misshapen or not finite."""
    if missing := sorted(shapes.keys() - tensors.keys()):
        raise ModelError(f"{where} lacks the tensor {missing[0]} ({len(missing)} missing in all).")
    if unknown := sorted(tensors.keys() - shapes.keys()):
        raise ModelError(f"{where} has the tensor {unknown[0]}, which the architecture has not.")
    for name, shape in shapes.items():
        tensor = tensors[name]
        if tensor.shape != shape:
            raise ModelError(f"{where}: {name} has shape {list(tensor.shape)}, not {list(shape)}.")
        if tensor.dtype.kind != "f" or not np.isfinite(tensor).all():
            raise ModelError(f"{where}: {name} must hold finite floating-point numbers.")


def check_new_or_empty(folder: StrPath) -> None:
    """Raise `ModelError` unless `folder` is new or empty."""
    if Path(folder).exists() and not (Path(folder).is_dir() and not any(Path(folder).iterdir())):
        raise ModelError(f"{folder} already exists. Remove it or choose another folder.")


def write_bundle(
    folder: StrPath,
    *,
    name: str,
    source: str,
    licence: str,
    architecture: Architecture,
    weights: Mapping[StageName, Weights],
    statistics: Statistics,
    styles: Iterable[Style],
    origin: Origin | None = None,
) -> Bundle:
    """Write a bundle atomically, and open it.

    Raises `ModelError` if `folder` is not new or empty, the weights do not fit `architecture`, or
    there is no `idle` style.
    """
    check_new_or_empty(folder)
    with atomic_path(folder) as partial:
        (partial / "styles").mkdir(parents=True)
        files = list(_NETWORK_FILES)
        for stage in STAGES:
            _write_tensors(
                partial / f"{stage}.safetensors", weights[stage], architecture.shapes(stage)
            )
        _write_tensors(partial / _STATISTICS, vars(statistics), _STATISTICS_SHAPES)
        for style in styles:
            files.append(f"styles/{style.name}.style")
            write_style(style, partial / files[-1])
        hashes = {file: sha256_of(partial / file) for file in files}
        manifest = Manifest(
            name=name,
            source=source,
            licence=licence,
            architecture=architecture,
            files=hashes,
            origin=origin,
        )
        (partial / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        Bundle(partial)  # refuses a bundle without an idle style before it appears
    return Bundle(folder)


def _write_tensors(path: Path, tensors: Weights, shapes: Shapes) -> None:
    check_tensors(tensors, shapes, path.name)
    float32 = {name: np.ascontiguousarray(tensors[name], np.float32) for name in shapes}
    safetensors.numpy.save_file(float32, path)
    path.chmod(0o644)  # safetensors keeps its files private


def _read_manifest(path: Path) -> Manifest:
    advice = "`motionserve model convert` makes a bundle from NVIDIA's files."
    if not path.is_file():
        raise ModelError(f"{path.parent} is not a model bundle: it has no {MANIFEST}. {advice}")
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is over {MAX_MANIFEST_BYTES >> 20} MiB")
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or fields.get("format") != "motionserve-bundle":
            raise ModelError(f"{path} is not the manifest of a motionserve bundle. {advice}")
        if fields.get("version") != VERSION:
            raise ModelError(
                f"{path} has bundle format {fields.get('version')}, and this motionserve reads "
                f"format {VERSION}. Upgrade motionserve."
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise ModelError(f"{path} is damaged: {describe_validation_error(error)}.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"Cannot read {path}: {error}.") from error
