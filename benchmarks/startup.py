"""A model's start-up time and its pose stage's memory, each measured in a new process."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from ..core import CACHE_VARIABLE
from ..inference import FRAMES_PER_TOKEN, MAX_TOKENS, Bundle, ModelError, RuntimeOptions
from ..inference.stages import PoseStage
from ..motion.features import GLOBAL_ROOT
from ..planner import AgentState, Command, Planner
from ..planner.neural import engine
from ..styles import IDLE, StyleLibrary

_TIMEOUT = 600  # s
_BATCH = 16


def measure_start(bundle: Bundle, options: RuntimeOptions) -> dict[str, float]:
    """Seconds and megabytes, with an empty graph cache and with a filled one.

    Seconds run from the start of Python to the end of a first plan. Memory is the resident size of
    a process with only the pose stage, after a batch of 16 of the longest plans. Raises
    `ModelError` if the model does not load.
    """
    report = {}
    with TemporaryDirectory() as plan_cache, TemporaryDirectory() as pose_cache:
        for start in ("first", "cached"):
            began = time.perf_counter()
            report[f"{start}_cpu_seconds"] = _in_new_process("plan", bundle, options, plan_cache)
            report[f"{start}_seconds"] = time.perf_counter() - began
            report[f"pose_{start}_mb"] = _in_new_process("pose", bundle, options, pose_cache)
    parameters = bundle.architecture.parameter_count("pose")
    return report | {"pose_float32_weights_mb": 4 * parameters / 1e6}


def _in_new_process(task: str, bundle: Bundle, options: RuntimeOptions, cache: str) -> float:
    command = [sys.executable, "-m", __name__, task, bundle.folder, options.model_dump_json()]
    environment = os.environ | {CACHE_VARIABLE: cache}
    try:
        child = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"{bundle.folder} did not load within {_TIMEOUT} s.") from None
    if child.returncode:
        reason = child.stderr.strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise ModelError(f"{bundle.folder} did not load in a new process: {reason}")
    return float(child.stdout.split()[-1])


def _cpu_seconds_to_plan(bundle: Bundle, options: RuntimeOptions) -> float:
    Planner.load(bundle, **options.model_dump()).agent().plan(Command(IDLE))
    return time.process_time()


def _pose_megabytes(bundle: Bundle, options: RuntimeOptions) -> float:
    stage, styles = PoseStage(bundle, options), StyleLibrary(bundle.styles)
    states = [AgentState.initial(engine.NeuralEngine(styles).standing)] * _BATCH
    request = engine.build_request(states, [Command(IDLE)] * _BATCH, styles).request
    path = np.zeros((_BATCH * MAX_TOKENS, FRAMES_PER_TOKEN, GLOBAL_ROOT.width), np.float32)
    stage(request | {"tokens": np.full(_BATCH, MAX_TOKENS), "root_path": path})
    return psutil.Process().memory_info().rss / 1e6


if __name__ == "__main__":
    _task, _folder, _options = sys.argv[1:]
    _measure = {"plan": _cpu_seconds_to_plan, "pose": _pose_megabytes}[_task]
    print(_measure(Bundle(_folder), RuntimeOptions.model_validate_json(_options)))
