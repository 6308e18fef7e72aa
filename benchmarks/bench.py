"""`motionserve bench`: the speed, start-up and rounding error of models on this machine."""

import importlib.metadata
import os
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from ..core import CACHE_VARIABLE, InputError
from ..inference import Bundle, Precision, RuntimeOptions, cpus, open_model
from ..inference.onnx import providers
from ..planner import MAX_BATCH, Planner
from .accuracy import measure_error
from .baseline import TorchBaseline, has_torch
from .random_model import write_random_model
from .speed import measure_speed
from .startup import measure_start

VERSION = 1
RANDOM = "random"
PARTS = ("speed", "start", "error")
MAX_ROUNDS = 1000


@dataclass(frozen=True)
class Bench:
    """What to measure. Raises `InputError` for an unknown part or a number out of range."""

    models: Sequence[str] = ("starter", RANDOM)
    parts: Sequence[str] = PARTS
    device: providers.Device = "cpu"
    threads: Sequence[int] = (1, 2)
    batches: Sequence[int] = (1, 2, 4, 8, 16)
    rounds: int = 5
    baseline: bool = True

    def __post_init__(self) -> None:
        if unknown := [part for part in self.parts if part not in PARTS]:
            raise InputError(f"No part {unknown[0]!r:.80}. Choose from: {', '.join(PARTS)}.")
        for name, values, most in [
            ("threads", self.threads, cpus.MAX_THREADS),
            ("batch", self.batches, MAX_BATCH),
            ("rounds", [self.rounds], MAX_ROUNDS),
        ]:
            if bad := [value for value in values if not 1 <= value <= most]:
                raise InputError(f"{name} must be from 1 to {most}, not {bad[0]}.")

    def run(self, note: Callable[[str], None] = lambda _: None) -> dict[str, Any]:
        """The report that `--json` prints. `note` is called with progress and omissions.

        Raises `ModelError` for a model that is missing or cannot run on the device.
        """
        if self.device == "cuda":
            providers.require_cuda()
        bundles = {name: open_model(name) for name in self.models if name != RANDOM}
        if self.baseline and "speed" in self.parts and not has_torch():
            note("The baseline is left out: it needs PyTorch (`pip install 'motionserve[train]'`).")
        reports = []
        for name in self.models:
            # A cache of its own keeps these graphs from evicting the user's.
            with (
                TemporaryDirectory(
                    prefix="motionserve-bench-", ignore_cleanup_errors=True
                ) as scratch,
                mock.patch.dict(os.environ, {CACHE_VARIABLE: scratch}),
            ):
                bundle = bundles.get(name) or write_random_model(Path(scratch, RANDOM))
                reports.append({"model": name} | self._measure_model(name, bundle, note))
        return {"version": VERSION, "machine": describe_machine(), "models": reports}

    def _measure_model(
        self, name: str, bundle: Bundle, note: Callable[[str], None]
    ) -> dict[str, Any]:
        on_cpu = self.device == "cpu"
        precisions: list[Precision] = ["float32", "int8" if on_cpu else "float16"]

        def load(threads: int | None) -> dict[Precision, Planner]:
            return {
                p: Planner.load(bundle, device=self.device, precision=p, threads=threads)
                for p in precisions
            }

        report: dict[str, Any] = {"parameters": bundle.architecture.parameter_count()}
        if "speed" in self.parts:
            baseline = TorchBaseline(bundle) if self.baseline and has_torch() else None
            batches, report["speed"], used = sorted(set(self.batches)), [], 0
            for threads in sorted(set(self.threads)):
                planners = load(threads)
                before, used = used, max(stage.threads for stage in planners["float32"].stages)
                if used < threads:
                    note(f"{name}: uses {used} of {threads} threads on this machine.")
                if used > before:
                    note(f"{name}: timing plans, threads: {used}")
                    report["speed"].append(
                        measure_speed(
                            planners, baseline, on_cpu=on_cpu, batches=batches, rounds=self.rounds
                        )
                    )
        if "error" in self.parts:
            note(f"{name}: comparing {precisions[1]} with float32")
            report["error"] = {precisions[1]: measure_error(*load(None).values())}
        if "start" in self.parts:
            note(f"{name}: timing starts")
            report["start"] = {
                p: measure_start(bundle, RuntimeOptions(device=self.device, precision=p))
                for p in precisions
            }
        return report


def describe_machine() -> dict[str, Any]:
    """The CPU, the system and the versions of the libraries that do the arithmetic."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "cpu": found[1] if found else platform.processor() or platform.machine(),
        "cpus_granted": cpus.available_cpus(),
        "system": f"{platform.system()} {platform.machine()}",
        "onnxruntime": providers.VERSION,
        "numpy": importlib.metadata.version("numpy"),
        "torch": importlib.metadata.version("torch") if has_torch() else None,
    }
