"""The baseline: the networks alone, in eager PyTorch, padded to 16 tokens as MotionBricks is."""

import importlib.util
from itertools import pairwise

from ..inference import Bundle
from ..inference.architecture import STAGES
from ..inference.packing import Arrays
from .timing import Clock, Seconds


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


class Baseline:
    def __init__(self, bundle: Bundle) -> None:
        from ..training.networks import Networks

        self._networks = Networks.from_bundle(bundle)

    def answer(self, request: Arrays, threads: int) -> Arrays:
        import torch

        from ..training.networks import run_requests

        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            return run_requests(self._networks, request)
        finally:
            torch.set_num_threads(before)

    def seconds(self, request: Arrays, threads: int, clock: Clock) -> Seconds:
        marks = [clock()]
        with (
            self._networks.pose.register_forward_pre_hook(lambda *_: marks.append(clock())),
            self._networks.vq.register_forward_pre_hook(lambda *_: marks.append(clock())),
        ):
            self.answer(request, threads)
        marks.append(clock())
        stages = zip(STAGES, pairwise(marks), strict=True)
        return {stage: end - start for stage, (start, end) in stages} | {
            "whole": marks[-1] - marks[0]
        }
