"""The interface of whatever makes plans.

An engine does no I/O. Where it needs the networks, it yields a request and is sent the response,
so the same code plans in this process and in the service, to the last bit.
"""

from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self, TypeVar

from ..core import StrPath
from ..inference import Arrays
from ..styles import Style, StyleLibrary
from .actions import MAX_ACTION_SECONDS
from .command import Command
from .plan import Plan
from .state import AgentState

Result = TypeVar("Result")
Steps = Generator[Arrays, Arrays, Result]
"""A computation that yields requests to the networks, is sent each response, and returns."""


@dataclass(frozen=True)
class StyleInfo:
    """What a user needs to know of a style to choose it."""

    name: str
    speed: float
    """Its pace in m/s."""
    key: str = ""
    description: str = ""
    durations: tuple[int, ...] = ()
    kind: str = "posture"
    """A `gait` has a stride of its own, and a `posture` takes its steps from the engine."""


@dataclass(frozen=True)
class EngineAssets:
    """What the user chose for engines to plan with. Each engine takes what it needs."""

    styles: StyleLibrary = field(default_factory=lambda: StyleLibrary([]))
    """The model's and the user's."""
    graph: StrPath | None = None
    """A `.graph` file; by default the G1's own."""
    max_action_seconds: float = MAX_ACTION_SECONDS


class Engine(Protocol):
    """Makes plans for any number of agents, and remembers nothing of them itself."""

    name: ClassVar[str]
    uses_networks: ClassVar[bool]
    """Whether `plan` yields requests. Such an engine's sessions are tied to one model."""

    @classmethod
    def load(cls, assets: EngineAssets) -> Self:
        """The engine, ready to plan. The service sends it to other processes, so it must pickle."""
        ...

    @property
    def styles(self) -> Mapping[str, StyleInfo]:
        """What a command may name. It includes `idle` and `walk`."""
        ...

    @property
    def standing(self) -> Plan:
        """What a new agent plays: standing at the origin, facing +Z. It has the engine's layout."""
        ...

    def plan(
        self, states: Sequence[AgentState], commands: Sequence[Command]
    ) -> Steps[list[AgentState]]:
        """Each state `with_plan` for its command. Raises `InputError` if one cannot be followed."""
        ...

    def with_clips(self, clips: Iterable[Style]) -> Self:
        """The engine with these as further styles and actions, or `InputError` if it takes none."""
        ...


def run_steps(steps: Steps[Result], networks: Callable[[Arrays], Arrays]) -> Result:
    """Run `steps` to its result, with `networks` answering each request."""
    try:
        request = next(steps)
        while True:
            request = steps.send(networks(request))
    except StopIteration as done:
        return done.value


async def run_steps_async(
    steps: Steps[Result], networks: Callable[[Arrays], Awaitable[Arrays]]
) -> Result:
    """`run_steps` for networks that are awaited."""
    try:
        request = next(steps)
        while True:
            request = steps.send(await networks(request))
    except StopIteration as done:
        return done.value
