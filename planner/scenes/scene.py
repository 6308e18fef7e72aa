"""A scene, and its JSON file. A mistake is refused with its place, such as agents[0].script[2]."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from ...core import FormatError, InputError, StrPath, read_json
from ..command import MAX_COORDINATE, Command, checked_seed, checked_vector, whole_floats_as_ints
from ..script import Step, parse_step
from .obstacles import MAX_OBSTACLES, Obstacle
from .props import SEAT_HEIGHT, Props, SceneObject

VERSION = 1
MAX_BYTES = 16 * 2**20
MAX_AGENTS = 4000
MAX_STEPS = 2000
"""Of one agent."""
MIN_SPACING = 0.4
"""Metres between two agents' starts."""

Item = TypeVar("Item")

_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")


@dataclass(frozen=True)
class UseStep:
    """Go to an object, do its action, and stay for `seconds` from when that is done or looping."""

    command: Command
    seconds: float = 0.0


@dataclass(frozen=True)
class KeysStep:
    """Go through keyframes as JSON has them, whose times count from the step's start."""

    keys: list[Any]
    style: str = "walk"


SceneStep = Step | UseStep | KeysStep


@dataclass(frozen=True)
class SceneAgent:
    """One who acts in a scene. Its places and speeds are the scene's, whatever its size."""

    name: str
    script: Sequence[SceneStep] = ()
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """x, z and heading."""
    character: str | None = None
    """A skeleton's name, or a rigged file, to which its motion is retargeted."""
    seed: int | None = None
    """By default its number in the scene."""


@dataclass(frozen=True)
class Scene:
    """Agents and props. Raises `InputError` if two agents share a name or a starting place."""

    agents: Sequence[SceneAgent] = ()
    props: Props = field(default_factory=Props)
    folder: Path = Path()
    """Where the files of characters and actions are."""

    def __post_init__(self) -> None:
        _check_names("agents", [agent.name for agent in self.agents])
        cells: dict[tuple[int, int], list[int]] = {}
        for index, agent in enumerate(self.agents):
            x, z, _ = agent.start
            column, row = int(x // MIN_SPACING), int(z // MIN_SPACING)
            with located(f"agents[{index}].start"):
                self.props.floor.check_free(complex(z, x))
                around = ((column + i, row + j) for i in (-1, 0, 1) for j in (-1, 0, 1))
                for other in (self.agents[each] for cell in around for each in cells.get(cell, ())):
                    if abs(complex(x, z) - complex(*other.start[:2])) < MIN_SPACING:
                        raise InputError(f"It is within {MIN_SPACING:g} m of {other.name!r}.")
            cells.setdefault((column, row), []).append(index)

    @property
    def action_names(self) -> set[str]:
        """Of all actions that its steps play. Some may be files."""
        steps = (step for agent in self.agents for step in agent.script)
        return {step.command.action or "" for step in steps if not isinstance(step, KeysStep)} - {
            ""
        }


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of an `InputError`, and join it to a place that it has."""
    try:
        yield
    except (InputError, FormatError) as error:
        joint = "" if str(error).startswith((".", "[")) else ": "
        raise InputError(f"{place}{joint}{error}") from error


def read_scene(path: StrPath) -> Scene:
    """The scene in a JSON file. Raises `FormatError`, which names the place of a mistake."""
    try:
        return parse_scene(read_json(path, MAX_BYTES), Path(path).parent)
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error


def parse_scene(values: Any, folder: StrPath = ".") -> Scene:
    """The scene in a JSON value. Raises `InputError`, which names the place of a mistake."""
    fields = _fields("A scene", values, "", "version obstacles seats objects agents")
    if fields.get("version", VERSION) != VERSION:
        raise InputError(f"version: This motionserve reads scenes of version {VERSION}.")

    def each(name: str, parse: Callable[[Any], Item], limit: int) -> tuple[Item, ...]:
        with located(name):
            return _items(fields.get(name, []), parse, limit)

    objects = each("seats", _seat, MAX_OBSTACLES) + each("objects", _object, MAX_OBSTACLES)
    _check_names("seats and objects", [each.name for each in objects])
    props = Props(each("obstacles", Obstacle.from_json, MAX_OBSTACLES), objects)
    if len(props.shapes) > MAX_OBSTACLES:
        raise InputError(f"A scene has at most {MAX_OBSTACLES} obstacles, seats and shapes in all.")
    return Scene(
        each("agents", lambda agent: _agent(agent, props), MAX_AGENTS), props, Path(folder)
    )


def _items(values: Any, parse: Callable[[Any], Item], limit: int) -> tuple[Item, ...]:
    if not isinstance(values, list):
        raise InputError(f"It must be a list, not {values!r:.80}.")
    if len(values) > limit:
        raise InputError(f"It has {len(values):,} entries, and the limit is {limit:,}.")
    items = []
    for index, value in enumerate(values):
        with located(f"[{index}]"):
            items.append(parse(value))
    return tuple(items)


def _fields(what: str, values: Any, needed: str, optional: str) -> dict[str, Any]:
    known = [*needed.split(), *optional.split()]
    if not isinstance(values, dict):
        raise InputError(f"{what} is an object with: {', '.join(known)}. This is {values!r:.60}.")
    if unknown := [name for name in values if name not in known]:
        raise InputError(f"{what} has no {unknown[0]!r:.80}. It takes: {', '.join(known)}.")
    given = {name: value for name, value in values.items() if value is not None}
    if missing := [name for name in needed.split() if name not in given]:
        raise InputError(f'{what} needs "{missing[0]}".')
    return given


def _check_names(what: str, names: list[Any]) -> None:
    """Names become those of files, so they are plain, and differ in more than their case."""
    seen = set()
    for index, name in enumerate(names):
        place = f"{what}[{index}].name" if what == "agents" else what
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"{place}: A name is up to 64 letters, digits and _, with spaces, dots and hyphens "
                f"between them, not {name!r:.80}."
            )
        if name.casefold() in seen:
            raise InputError(f"{place}: The name {name!r} is used twice.")
        seen.add(name.casefold())


def _seat(values: Any) -> SceneObject:
    fields = _fields("A seat", values, "name at", "height")
    return SceneObject.seat(fields["name"], fields["at"], fields.get("height", SEAT_HEIGHT))


def _object(values: Any) -> SceneObject:
    fields = _fields("An object", values, "name at action", "height hold loop shape")
    with located(".shape"):
        shape = Obstacle.from_json(fields.pop("shape")) if "shape" in fields else None
    return SceneObject(fields.pop("name"), Command(**fields), shape)


def _agent(values: Any, props: Props) -> SceneAgent:
    fields = _fields("An agent", values, "name", "start script character seed")
    start = fields.get("start", (0, 0, 0))
    start = [*start, 0] if isinstance(start, list) and len(start) == 2 else start
    fields["start"] = checked_vector("start", start, "x, z, heading", MAX_COORDINATE)
    if "seed" in fields:
        fields["seed"] = checked_seed(whole_floats_as_ints(fields["seed"]))
    if not isinstance(fields.get("character", ""), str):
        raise InputError(f"character names a file or a skeleton, not {fields['character']!r:.80}.")
    with located(".script"):
        fields["script"] = _items(
            fields.get("script", []), lambda step: _step(step, props), MAX_STEPS
        )
    return SceneAgent(**fields)


def _step(values: Any, props: Props) -> SceneStep:
    match values:
        case {"keys": _}:
            return KeysStep(**_fields("A step of keyframes", values, "keys", "style"))
        case {"sit": name} | {"use": name}:
            verb = "sit" if "sit" in values else "use"
            fields = _fields(f'A step with "{verb}"', values, verb, "seconds style speed")
            command = props.named(name).command
            command = replace(command, style=fields.get("style", ""), speed=fields.get("speed"))
            if verb == "sit" and command.height is None:
                raise InputError(f'{name!r} is no seat. Say {{"use": "{name}"}}.')
            stay = fields.get("seconds") and Step(fields["seconds"], command).seconds
            if command.loop and not stay:
                raise InputError(f"The action of {name!r} loops. Say for how many seconds.")
            return UseStep(command, stay or 0.0)
    step = parse_step(values)
    if step.single_plan:
        raise InputError("single_plan is for recordings of a stream, and not for scenes.")
    for x, z, *_ in step.command.waypoints:
        props.floor.check_free(complex(z, x))
    return step
