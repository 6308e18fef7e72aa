"""What the robot is asked to do."""

import math
from collections.abc import Collection, Mapping, Sized
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

from ..core import InputError
from ..inference import SEEDS
from ..styles import IDLE, MAX_SPEED
from ..styles.style import checked_durations

MAX_VECTOR = 10.0
"""The largest x or z of `move` and `face`."""
MAX_COORDINATE = 100_000.0  # m
MAX_PATH_POINTS = 256

_ACTION_OPTIONS = ("at", "height", "loop", "hold", "upper_body")
_EXCLUSIVE = (("loop", "hold"), *(("upper_body", name) for name in ("at", "height", "hold")))


@dataclass(frozen=True)
class Command:
    """Where to go, which way to face and in what style. A bad field raises `InputError`.

    Ground vectors are (x, z) in the world: (0, 1) is forward at the start, and (1, 0) is left.
    """

    __pydantic_config__ = {"extra": "forbid", "use_attribute_docstrings": True}  # noqa: RUF012

    style: str = ""
    """By default `walk`, or `idle` if there is nothing to do."""
    move: tuple[float, float] = (0.0, 0.0)
    """The way to go. A length below 1 scales the speed down, as a joystick's does."""
    face: tuple[float, float] | None = None
    """The way to look. By default the way of travel, or as before when standing."""
    speed: float | None = None
    """m/s, in place of the style's own pace. At 0 the robot stands."""
    target: tuple[float, float, float] | None = None
    """A place (x, z) and a heading to approach, in place of `move` and `face`."""
    seed: int | None = None
    """Picks the style's key frames. By default the agent draws it."""
    durations: tuple[int, ...] | None = None
    """The lengths that the plan may have, 6 to 16 tokens of four frames. By default the style's."""
    go_to: tuple[float, ...] | None = None
    """A place (x, z), and perhaps a heading, to walk to and stand at."""
    path: tuple[tuple[float, float], ...] | None = None
    """Places to walk through without stopping. It stops at `go_to`, or else at the last."""
    action: str | None = None
    """A clip to play: a built-in action, or a style made from one clip. Afterwards the robot goes
    on by `move`, `go_to` or `path`, or else stands. While it travels, a gesture such as a wave is
    played on the upper body."""
    blend: str | None = None
    """A second style, which is mixed into `style`."""
    blend_weight: float | None = None
    """The share of `blend`, from 0 to 1. By default a half."""
    at: tuple[float, float, float] | None = None
    """The x, z and heading to which the action is pinned: its held pose, or else its first frame.
    The robot goes there first."""
    height: float | None = None
    """Metres: of the seat on which the action sits."""
    loop: bool | None = None
    """Whether the action is played again and again."""
    hold: bool | None = None
    """Whether the robot stays in the action's last pose. By default, if that rests on a seat or
    the floor. The next command gets up first."""
    upper_body: bool | None = None
    """Whether the action is played on the waist and the arms alone."""

    def __post_init__(self) -> None:
        checks = {
            "move": lambda move: checked_vector("move", move, "x, z", MAX_VECTOR),
            "face": lambda face: checked_vector("face", face, "x, z", MAX_VECTOR),
            "target": lambda place: _place("target", place, "x, z, heading"),
            "go_to": _go_to,
            "path": _path,
            "at": lambda place: _place("at", place, "x, z, heading"),
            "height": _height,
            "speed": _speed,
            "blend_weight": _weight,
            "seed": checked_seed,
            "durations": checked_durations,
        }
        for field, check in checks.items():
            if (value := getattr(self, field)) is not None or field == "move":
                object.__setattr__(self, field, check(value))
        if self.style in ("", None):
            moves = self.travels or self.action is not None
            object.__setattr__(self, "style", "walk" if moves else IDLE)
        for field in ("style", "action", "blend"):
            if not isinstance(name := getattr(self, field), str | None):
                raise InputError(f"{field} must be a style's name, not {name!r:.80}.")
        if self.blend is None and self.blend_weight is not None:
            raise InputError("blend_weight is the share of a second style. Name that in blend.")
        ways = {
            "move": any(self.move),
            "target": self.target,
            "go_to" if self.go_to else "path": self.waypoints,
        }
        if self.waypoints and len(given := [name for name in ways if ways[name]]) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if (self.waypoints or self.action is not None) and self.is_idle:
            raise InputError("The style idle stands still. Choose another, or leave style out.")
        self._check_action_options()

    def _check_action_options(self) -> None:
        given = [name for name in _ACTION_OPTIONS if getattr(self, name) is not None]
        if given and self.action is None:
            raise InputError(f"{given[0]} says how to play an action. Name one in action.")
        for name in given:
            if name not in ("at", "height") and not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} is true or false, not {value!r:.80}.")
        for first, second in _EXCLUSIVE if given else ():
            if getattr(self, first) and getattr(self, second):
                raise InputError(f"Give {first} or {second}, not both.")

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`. Raises `InputError` for an unknown field."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in values if name not in known]:
            raise InputError(f"A command has no {unknown[0]!r:.80}. It takes: {', '.join(known)}.")
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def scaled(self, factor: float) -> Self:
        """The command in a world `factor` times as large: with its places and speed multiplied."""
        return replace(
            self,
            speed=self.speed and min(factor * self.speed, MAX_SPEED),
            height=self.height and factor * self.height,
            **self._places(factor, 0.0, 0.0),
        )

    def shifted(self, x: float, z: float) -> Self:
        """The command with its places moved by so many metres."""
        return replace(self, **self._places(1.0, x, z))

    def _places(self, factor: float, x: float, z: float) -> dict[str, Any]:
        def place(point: tuple[float, ...] | None) -> Any:
            return point and (factor * point[0] + x, factor * point[1] + z, *point[2:])

        single = {name: place(getattr(self, name)) for name in ("target", "go_to", "at")}
        return single | {"path": self.path and tuple(map(place, self.path))}

    def without_action(self) -> Self:
        """The way of travel alone."""
        return replace(self, action=None, **dict.fromkeys(_ACTION_OPTIONS))

    def moving(
        self,
        move: tuple[float, float],
        speed: float | None,
        face: tuple[float, float] | None = None,
    ) -> Self:
        """The same style and action, steered this way."""
        ways = {"move": move, "face": face, "target": None, "go_to": None, "path": None}
        return replace(self, style="walk" if self.is_idle else self.style, speed=speed, **ways)

    def going_to(self, place: tuple[float, ...]) -> Self:
        """The same style and action, sent to `place`."""
        return replace(self, move=(0.0, 0.0), face=None, target=None, go_to=place, path=None)

    def speed_or(self, pace: float) -> float:
        """`speed`, or the style's `pace` where it is left out."""
        return pace if self.speed is None else self.speed

    @property
    def blend_share(self) -> float:
        """The share of `blend` in the motion; 0 without one."""
        if self.blend is None:
            return 0.0
        return 0.5 if self.blend_weight is None else self.blend_weight

    @property
    def stick(self) -> tuple[float, float]:
        """`move`, shortened to length 1 if it is longer."""
        length = max(math.hypot(*self.move), 1.0)
        return self.move[0] / length, self.move[1] / length

    @property
    def is_idle(self) -> bool:
        return self.style == IDLE

    @property
    def waypoints(self) -> tuple[tuple[float, ...], ...]:
        """`path`, and then `go_to`."""
        return (*(self.path or ()), *([self.go_to] if self.go_to else ()))

    def has_path_of(self, other: "Command | None") -> bool:
        """Whether it goes the same way. A new style or speed does not start a path again."""
        return other is not None and other.waypoints == self.waypoints

    def has_action_of(self, other: "Command | None") -> bool:
        """Whether it asks for the same action. A new way of travel does not start that again."""
        names = ("action", "seed", "at", "height", "upper_body")
        return other is not None and all(getattr(self, n) == getattr(other, n) for n in names)

    @property
    def travels(self) -> bool:
        """Whether it has somewhere to go, apart from an action."""
        return bool(any(self.move) or self.target or self.waypoints)

    @property
    def has_end(self) -> bool:
        """Whether the robot comes to rest by itself when it has done this."""
        return bool(self.waypoints) or not (self.action is None or self.loop or self.travels)

    @property
    def facing(self) -> tuple[float, float]:
        """`face` or its default. Zero keeps the robot's heading."""
        if self.face is not None:
            return self.face
        if self.target is not None:
            return math.sin(self.target[2]), math.cos(self.target[2])
        return self.move


def is_number(value: Any) -> bool:
    """Whether it is a real number, and not a bool."""
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_floats_as_ints(value: Any) -> Any:
    """A JSON value with 12 in place of 12.0, which is how some programs write a seed or frame."""
    if isinstance(value, list):
        return [whole_floats_as_ints(each) if isinstance(each, float) else each for each in value]
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def checked_command(command: Any) -> Command:
    """`command`, or `InputError` if it is none."""
    if not isinstance(command, Command):
        raise InputError(f"Expected a Command, not {command!r:.80}.")
    return command


def checked_seed(seed: Any) -> int:
    """`seed` as an int, or `InputError` unless it is from 0 to 2**64 - 1."""
    if not (isinstance(seed, Integral) and 0 <= int(seed) < SEEDS):
        raise InputError(f"seed must be a whole number from 0 to 2**64 - 1, not {seed!r:.80}.")
    return int(seed)


def _place(name: str, place: Any, parts: str) -> tuple[float, ...]:
    return checked_vector(name, place, parts, MAX_COORDINATE)


def _go_to(place: Any) -> tuple[float, ...]:
    without_heading = isinstance(place, Sized) and len(place) == 2
    return _place("go_to", place, "x, z" if without_heading else "x, z, heading")


def _path(points: Any) -> tuple[tuple[float, ...], ...]:
    if not (isinstance(points, Collection) and 1 <= len(points) <= MAX_PATH_POINTS):
        raise InputError(f"path must list 1 to {MAX_PATH_POINTS} places, not {points!r:.80}.")
    return tuple(_place("Each place of path", point, "x, z") for point in points)


def _speed(speed: Any) -> float:
    if not (is_number(speed) and 0 <= speed <= MAX_SPEED):
        raise InputError(f"speed must be from 0 to {MAX_SPEED:g} m/s, not {speed!r:.80}.")
    return float(speed)


def _height(height: Any) -> float:
    if not (is_number(height) and 0 < height <= 10):
        raise InputError(f"height must be a seat's, in metres, not {height!r:.80}.")
    return float(height)


def _weight(weight: Any) -> float:
    if not (is_number(weight) and 0 <= weight <= 1):
        raise InputError(f"blend_weight must be from 0 to 1, not {weight!r:.80}.")
    return float(weight)


def checked_vector(name: str, vector: Any, parts: str, limit: float) -> tuple[float, ...]:
    """The field `name` as floats within ±`limit`, one for each of `parts` ("x, z"). Raises
    `InputError` otherwise."""
    try:
        fits = len(vector) == len(parts.split()) and all(
            is_number(x) and abs(x) <= limit for x in vector
        )
    except TypeError:
        fits = False
    if not fits:
        raise InputError(
            f"{name} must be ({parts}): finite numbers within ±{limit:g}, not {vector!r:.80}."
        )
    return tuple(map(float, vector))
