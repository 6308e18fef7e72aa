"""The CPU time of a plan in this process, which the server's cost is compared with."""

import random
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ...inference import STAGES, ModelError, RuntimeOptions, open_model
from ...planner import REPLAN_FRAMES, Command, Planner
from ...styles import StyleLibrary
from .users import random_commands

_SECONDS, _MIN_PLANS = 0.5, 6
_PLANS_PER_COMMAND = 3


class LonePlan:
    """Plans for one agent at a time, on one thread, with a load test's commands.

    `served` is the answer of `/v1/model`. Raises `ModelError` unless the model `name` is the
    server's, and that plans with the networks on CPUs.
    """

    def __init__(self, name: str, served: Mapping[str, Any], styles: Sequence[str]) -> None:
        from ...inference.stages import STAGE_TYPES

        bundle, runs = open_model(name), [served["stages"][stage] for stage in STAGES]
        if bundle.identity != served["identity"]:
            raise ModelError(f"{name} is not the model that the server runs.")
        if served["engine"] != "neural" or not all(run and run["device"] == "cpu" for run in runs):
            raise ModelError("The server does not plan with the networks on CPUs.")
        stages = [
            STAGE_TYPES[stage](bundle, RuntimeOptions(precision=run["precision"], threads=1))
            for stage, run in zip(STAGES, runs, strict=True)
        ]
        library = StyleLibrary(bundle.styles)
        self._agent = Planner(bundle, stages, library).agent()
        own = [style for style in styles if style in library]
        self._commands = random_commands(random.Random(0), own)
        self._plans, self._seconds = 0, 0.0
        for style in own:  # its first plan prepares it
            self._agent.plan(Command(style, move=(0, 1)))
        self._agent.reset()

    @property
    def cpu_ms(self) -> float:
        """The mean of all that `measure` has timed."""
        return 1000 * self._seconds / self._plans

    def measure(self) -> None:
        """Time plans for about half a second."""
        started, plans = time.process_time(), 0
        while plans < _MIN_PLANS or time.process_time() - started < _SECONDS:
            self._follow_a_command()
            plans += _PLANS_PER_COMMAND
        self._plans += plans
        self._seconds += time.process_time() - started

    def _follow_a_command(self) -> None:
        _, command = next(self._commands)
        for _ in range(_PLANS_PER_COMMAND):
            self._agent.plan(command)
            self._agent.advance(REPLAN_FRAMES)
