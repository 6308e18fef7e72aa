"""A planner whose stages keep their last inputs and outputs, and count their time."""

import time
from typing import cast

from ..inference import Arrays
from ..inference.stages import Stage
from ..planner import Planner
from .timing import Clock


class RecordingStage:
    """Wraps a stage. `seconds` sums its calls; `inputs` and `outputs` are the last call's."""

    def __init__(self, stage: Stage, clock: Clock) -> None:
        self._stage, self._clock, self.seconds = stage, clock, 0.0

    def __call__(self, arrays: Arrays) -> Arrays:
        start = self._clock()
        self.inputs, self.outputs = dict(arrays), self._stage(arrays)
        self.seconds += self._clock() - start
        return self.outputs


def record_stages(
    planner: Planner, clock: Clock = time.perf_counter
) -> tuple[Planner, list[RecordingStage]]:
    """A planner on the same networks, and its root, pose and vq stages."""
    stages = [RecordingStage(stage, clock) for stage in planner.stages]
    return Planner(planner.bundle, cast(list[Stage], stages), planner.styles), stages
