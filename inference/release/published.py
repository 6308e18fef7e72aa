"""The published facts of the release, read from `published.toml`."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..architecture import RELEASED, Architecture

Layout = Literal["safetensors", "gguf", "checkpoint"]
HubLayout = Literal["safetensors", "gguf"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PublishedFile(_Frozen):
    """A file's path in its repository, its size in bytes and its hash."""

    path: str
    size: int
    sha256: str


class Distribution(_Frozen):
    """The files of one layout of the release."""

    licence: str
    files: dict[str, PublishedFile]
    """By part: a stage's name, `support`, `mean`, `std` or `clips`."""


class HubDistribution(Distribution):
    """A distribution on the Hugging Face Hub, at a pinned revision."""

    repository: str
    revision: str


class PublishedStyle(_Frozen):
    """A released style's settings: speed in m/s, `longest` plan in tokens, headings in rad."""

    description: str
    speed: float
    longest: int
    key: str = ""
    first_heading: float | None = None
    heading_correction: float = 0.0
    file: PublishedFile
    """In the repository of the GGUF distribution."""


class ReferenceOutput(_Frozen):
    """A model's output for the request of the numeric check."""

    duration_logits: list[float]
    codes: list[str]
    """For each token, a digit for each head."""
    root_positions: list[list[float]]
    """Of frames 0 and 1."""
    rotations_xyzw: list[list[float]]
    """Of joints 0 and 1 in frame 0, relative to their parents."""


class Meshes(_Frozen):
    """Where Unitree's meshes are."""

    licence: str
    url: str
    files: dict[str, str]
    """The SHA-256 of each file, by its path under `url`."""


class Policy(_Frozen):
    """Where the tracking policy is, and what its users must know."""

    licence: str
    training_data: str
    url: str
    size: int
    sha256: str


class Release(_Frozen):
    """The contents of `published.toml`."""

    architecture: Architecture = RELEASED
    safetensors: HubDistribution
    gguf: HubDistribution
    checkpoint: Distribution
    styles: dict[str, PublishedStyle]
    answer: ReferenceOutput
    meshes: Meshes
    policy: Policy

    def distribution(self, layout: Layout) -> Distribution:
        """Return the files of one layout."""
        return getattr(self, layout)


G1 = Release.model_validate(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")))
