"""The PyTorch baseline: the networks alone, eager, padded to 16 tokens as in MotionBricks."""

import importlib.util
from itertools import pairwise

from ..inference import STAGES, Arrays, Bundle
from .timing import Clock, Seconds


def has_torch() -> bool:
    """Whether PyTorch is installed."""
    return importlib.util.find_spec("torch") is not None


class TorchBaseline:
    """A bundle's networks in PyTorch, on the CPU."""

    def __init__(self, bundle: Bundle) -> None:
        from ..training.model.networks import Networks

        self._networks = Networks.from_bundle(bundle)

    def infer(self, request: Arrays, threads: int) -> Arrays:
        """The networks' response to `request`."""
        import torch

        from ..training.model.networks import run_requests

        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            return run_requests(self._networks, request)
        finally:
            torch.set_num_threads(before)

    def seconds(self, request: Arrays, threads: int, clock: Clock) -> Seconds:
        """The time that each stage takes for `request`, and the `whole`."""
        marks = [clock()]
        with (
            self._networks.pose.register_forward_pre_hook(lambda *_: marks.append(clock())),
            self._networks.vq.register_forward_pre_hook(lambda *_: marks.append(clock())),
        ):
            self.infer(request, threads)
        marks.append(clock())
        stages = zip(STAGES, pairwise(marks), strict=True)
        return {stage: end - start for stage, (start, end) in stages} | {
            "whole": marks[-1] - marks[0]
        }
