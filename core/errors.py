"""The root of the exception tree, its general errors, and the warning for assumptions."""

from typing import Any


class MotionServeError(Exception):
    """A mistake that the caller can put right. The message names the cause and the remedy."""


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
