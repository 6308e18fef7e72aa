"""The published facts of the release, read from `published.toml`."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..architecture import RELEASED, Architecture

Layout = Literal["safetensors", "gguf", "checkpoint"]
HubLayout = Literal["safetensors", "gguf"]


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PublishedFile(_Facts):
    path: str
    size: int
    sha256: str


class Distribution(_Facts):
    licence: str
    files: dict[str, PublishedFile]
    """By part: a stage's name, `support`, `mean`, `std` or `clips`."""


class HubDistribution(Distribution):
    repository: str
    revision: str


class PublishedStyle(_Facts):
    description: str
    speed: float
    longest: int
    key: str = ""
    first_heading: float | None = None
    heading_correction: float = 0.0
    file: PublishedFile
    """In the repository of the GGUF distribution."""


class Answer(_Facts):
    """What a model gives for the request of the numeric check."""

    duration_logits: list[float]
    codes: list[str]
    """For each token, a digit for each head."""
    root_positions: list[list[float]]
    """Of frames 0 and 1."""
    rotations_xyzw: list[list[float]]
    """Of joints 0 and 1 in frame 0, relative to their parents."""


class Release(_Facts):
    architecture: Architecture = RELEASED
    safetensors: HubDistribution
    gguf: HubDistribution
    checkpoint: Distribution
    styles: dict[str, PublishedStyle]
    answer: Answer

    def distribution(self, layout: Layout) -> Distribution:
        return getattr(self, layout)


G1 = Release.model_validate(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")))
