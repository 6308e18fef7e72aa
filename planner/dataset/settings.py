"""What a data set's clips are drawn from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ...core import InputError, StrPath, describe_validation_error, file_errors, read_toml
from ...styles import IDLE, MAX_SPEED, Style, StyleLibrary

MAX_CLIP_SECONDS = 120

_DEFAULT_WEIGHTS = {"walk": 8.0, "jog": 3.0, "slow_walk": 2.0, "crawl": 0.0}
_SIDE_STEP_STYLES = ("walk_left", "walk_right")  # side steps borrow these by themselves

_Weight = Annotated[float, Field(ge=0, le=1e9)]


def _within(lowest: float, highest: float) -> AfterValidator:
    def checked(ends: tuple[float, float]) -> tuple[float, float]:
        if not lowest <= ends[0] <= ends[1] <= highest:
            raise ValueError(f"give [least, most], within {lowest:g} to {highest:g}")
        return ends

    return AfterValidator(checked)


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(f"{describe_validation_error(error)}.") from None


class StepWeights(_Settings):
    """How often each kind of step is drawn, relative to the others. One left out never is."""

    straight: _Weight = 0
    turn: _Weight = 0
    side_step: _Weight = 0
    backward: _Weight = 0
    stop: _Weight = 0
    go_to: _Weight = 0

    @model_validator(mode="after")
    def _has_motion(self) -> Self:
        if not any(weight for kind, weight in self if kind != "stop"):
            raise ValueError("give a weight above 0 to a step other than stop")
        return self


class DatasetSettings(_Settings):
    """Each pair is a range that is drawn from evenly. A bad field raises `InputError`."""

    seconds: Annotated[float, Field(ge=1, le=MAX_CLIP_SECONDS)] = 8.0
    """Of each clip."""
    step_seconds: Annotated[tuple[float, float], _within(0.2, MAX_CLIP_SECONDS)] = (1.2, 3.0)
    speed: Annotated[tuple[float, float], _within(0.05, MAX_SPEED)] | None = None
    """m/s forward. By default, 0.6 to 1.2 times the style's pace."""
    side_speed: Annotated[tuple[float, float], _within(0.05, MAX_SPEED)] = (0.2, 0.5)
    """m/s sideways and backward."""
    turn_degrees: Annotated[tuple[float, float], _within(0, 180)] = (20.0, 135.0)
    """To either side."""
    goal_distance: Annotated[tuple[float, float], _within(0.1, 100)] = (0.5, 2.5)
    style_change: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance that a step draws its style anew."""
    steps: StepWeights = StepWeights(
        straight=2, turn=4, side_step=1.5, backward=1, stop=1.5, go_to=2
    )
    styles: dict[str, _Weight] | None = None
    """Weights by name. By default the model's own but `crawl`, with plain walking most often."""

    def style_weights(self, own: list[Style], library: StyleLibrary) -> Mapping[str, float]:
        """The weights above 0 by name, given the model's `own` styles and all that can be named.

        Raises `InputError` for a style that is unknown or stands still, or if there is none.
        """
        weights = self.styles
        if weights is None:
            moving = (
                each.name for each in own if each.speed and each.name not in _SIDE_STEP_STYLES
            )
            weights = {name: _DEFAULT_WEIGHTS.get(name, 1.0) for name in moving}
        for name in weights:
            if name == IDLE or not library[name].speed:
                raise InputError(f"The style {name} stands still. steps.stop sets how often to.")
        if not any(weights.values()):
            raise InputError("styles needs a weight above 0.")
        return {name: weights[name] for name in sorted(weights) if weights[name]}


def read_dataset_settings(path: StrPath) -> DatasetSettings:
    """The settings in a TOML file. Raises `FormatError`, which names the field at fault."""
    with file_errors(path):
        return DatasetSettings(**read_toml(Path(path)))
