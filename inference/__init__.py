"""Model bundles, and the root, pose and VQ stages on ONNX Runtime.

The stages themselves are in `inference.stages`, so that importing this does not load ONNX Runtime.
"""

from .architecture import FRAMES_PER_TOKEN, MAX_TOKENS, MIN_TOKENS, STAGES, StageName
from .bundle import Bundle, ModelError, write_bundle
from .models import open_model
from .options import Device, Precision, RuntimeOptions
from .packing import Arrays
from .request import infer, join, make_request, split

__all__ = [
    "FRAMES_PER_TOKEN",
    "MAX_TOKENS",
    "MIN_TOKENS",
    "STAGES",
    "Arrays",
    "Bundle",
    "Device",
    "ModelError",
    "Precision",
    "RuntimeOptions",
    "StageName",
    "infer",
    "join",
    "make_request",
    "open_model",
    "split",
    "write_bundle",
]
