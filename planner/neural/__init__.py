"""The neural engine: MotionBricks' controller, and its networks' answers as motion."""

from .controller import place_frames
from .decoding import SEAM
from .engine import NeuralEngine
from .gaps import frames_of
from .warping import blend_from_context

__all__ = ["SEAM", "NeuralEngine", "blend_from_context", "frames_of", "place_frames"]
