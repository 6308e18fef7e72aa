"""Model bundles, and the root, pose and VQ stages on ONNX Runtime.

The stages themselves are in `inference.stages`, so that importing this does not load ONNX Runtime.
"""

from .architecture import (
    CODE_HEADS,
    CODES,
    FRAMES_PER_TOKEN,
    MAX_TOKENS,
    MIN_TOKENS,
    REQUEST_FRAMES,
    STAGES,
    Architecture,
    DecoderSizes,
    PoseSizes,
    RootSizes,
    StageName,
    TransformerSizes,
    VqSizes,
)
from .bundle import Bundle, ModelError, check_new_or_empty, write_bundle
from .cpus import available_cpus
from .models import g1_folder, open_model
from .options import Device, Precision, RuntimeOptions
from .packing import Arrays
from .request import infer, join, make_request, split
from .sampling import SEEDS

__all__ = [
    "CODES",
    "CODE_HEADS",
    "FRAMES_PER_TOKEN",
    "MAX_TOKENS",
    "MIN_TOKENS",
    "REQUEST_FRAMES",
    "SEEDS",
    "STAGES",
    "Architecture",
    "Arrays",
    "Bundle",
    "DecoderSizes",
    "Device",
    "ModelError",
    "PoseSizes",
    "Precision",
    "RootSizes",
    "RuntimeOptions",
    "StageName",
    "TransformerSizes",
    "VqSizes",
    "available_cpus",
    "check_new_or_empty",
    "g1_folder",
    "infer",
    "join",
    "make_request",
    "open_model",
    "split",
    "write_bundle",
]
