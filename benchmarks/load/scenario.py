"""Scenarios: how many users there are when, and how they come and go."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ...core import FormatError, InputError, describe_validation_error, file_errors, read_toml

MAX_USERS, MAX_IDLE, MAX_STAGES = 1000, 5000, 100
MIN_SECONDS, MAX_SECONDS = 1, 4 * 3600

Transport = Literal["stream", "lobby", "rest"]

_BUILT_IN = Path(__file__).with_name("scenarios")


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Stage(_StrictModel):
    """A ramp to a number of users, and a plateau there."""

    users: Annotated[int, Field(ge=0, le=MAX_USERS)]
    ramp_seconds: Annotated[float, Field(ge=0)] = 0.0
    """The time to reach `users` from the last stage's number."""
    seconds: Annotated[float, Field(gt=0)]
    """The time to stay at `users`."""


class Scenario(_StrictModel):
    """The stages of a load test, and how its users come and go."""

    version: Literal[1] = 1
    stages: Annotated[list[Stage], Field(min_length=1, max_length=MAX_STAGES)]
    transport: Transport = "stream"
    """How users steer: by a stream, by a stream while they visit the lobby, or by REST."""
    idle: Annotated[int, Field(ge=0, le=MAX_IDLE)] = 0
    """Connections that hold a stream and say nothing. They open during the first ramp."""
    stay_seconds: Annotated[float, Field(ge=1)] | None = None
    """How long a user stays, on average, before another takes their place. None: to the end."""
    drop_share: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Of those who leave, how many drop the socket and abandon their session."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not MIN_SECONDS <= round(self.seconds, 6) <= MAX_SECONDS:
            raise ValueError(f"a run takes {MIN_SECONDS} to {MAX_SECONDS} s, not {self.seconds:g}")
        if not self.users:
            raise ValueError("no stage has any users")
        return self

    @property
    def users(self) -> int:
        """The number of users at the peak."""
        return max(stage.users for stage in self.stages)

    @property
    def seconds(self) -> float:
        """The length of the whole run."""
        return sum(stage.ramp_seconds + stage.seconds for stage in self.stages)

    def plateaus(self) -> Iterator[tuple[float, float, int]]:
        """Each stage after its ramp: (start, end, users)."""
        end = 0.0
        for stage in self.stages:
            start = end + stage.ramp_seconds
            end = start + stage.seconds
            yield start, end, stage.users

    def steps(self) -> Iterator[tuple[float, int]]:
        """Each arrival and departure: (when, the number of users after it)."""
        before = 0
        for stage, (start, _, users) in zip(self.stages, self.plateaus(), strict=True):
            count, sign = abs(users - before), 1 if users > before else -1
            for done in range(count):
                yield start - stage.ramp_seconds * (1 - done / count), before + sign * (done + 1)
            before = users

    def scaled(
        self,
        *,
        users: int | None = None,
        idle: int | None = None,
        seconds: float | None = None,
        transport: Transport | None = None,
    ) -> Self:
        """The same shape, with `users` at its peak and `seconds` in all.

        Raises `InputError` for a value beyond its limits.
        """
        for name, value, low, high in (
            ("users", users, 1, MAX_USERS),
            ("idle", idle, 0, MAX_IDLE),
            ("seconds", seconds, MIN_SECONDS, MAX_SECONDS),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}.")
        peak, stretch = users or self.users, (seconds or self.seconds) / self.seconds
        stages = [
            Stage(
                users=-(-stage.users * peak // self.users),
                ramp_seconds=stage.ramp_seconds * stretch,
                seconds=stage.seconds * stretch,
            )
            for stage in self.stages
        ]
        idle = self.idle if idle is None else idle
        changes = {"stages": stages, "idle": idle, "transport": transport or self.transport}
        return self.model_copy(update=changes)


def built_in_names() -> list[str]:
    """The names of the scenarios that come with motionserve."""
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def read_scenario(source: str) -> Scenario:
    """A built-in scenario by its name, or a TOML file.

    Raises `InputError` if there is neither, and `FormatError` for a bad file.
    """
    names = built_in_names()
    path = _BUILT_IN / f"{source}.toml" if source in names else Path(source)
    if not path.exists():
        raise InputError(f"No scenario {source!r:.200}. Give a file, or: {', '.join(names)}.")
    with file_errors(path):
        try:
            return Scenario.model_validate(read_toml(path))
        except ValidationError as error:
            raise FormatError(f"{describe_validation_error(error)}.") from None
