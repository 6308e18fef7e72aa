"""The root of the exception tree, its general errors, and the warning for assumptions."""

from dataclasses import dataclass
from typing import Any


def flag(option: str) -> str:
    """The command-line flag for a keyword."""
    return "--" + option.replace("_", "-")


@dataclass(frozen=True)
class Remedy:
    """The option that mends an error. As text it is advice that spells the option as a flag."""

    option: str
    """A keyword, such as "source_fps"."""
    advice: str = "Give it with {flag}."
    choices: tuple[str, ...] = ()
    """The values to offer, where there are few."""

    def __str__(self) -> str:
        return self.advice.replace("{flag}", flag(self.option))


class MotionServeError(Exception):
    """A mistake that the caller can put right. The message names the cause and the remedy.

    Where an option mends it, that is its `remedy`. Show `reason` to someone who has no flags.
    """

    remedy: Remedy | None = None

    def __init__(self, *args: object, remedy: Remedy | None = None) -> None:
        super().__init__(*args)
        self.remedy = remedy

    def __str__(self) -> str:
        return super().__str__() + (f" {self.remedy}" if self.remedy else "")

    @property
    def reason(self) -> str:
        """The message without the remedy's advice."""
        return str(self).removesuffix(f" {self.remedy}")


class InputError(MotionServeError, ValueError):
    """An argument has the wrong shape, type or range."""


class FormatError(MotionServeError):
    """A file cannot be read or written in the format that was asked for."""


class AssumptionWarning(UserWarning):
    """Something had to be assumed, repaired or left out to read, convert or write motion."""


def describe_validation_error(error: Any) -> str:
    """One line, without a full stop, that names the first field pydantic refused, and why."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))[:80]
    reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"{place}: {reason}" if place else reason
