"""Model bundles, and the root, pose and VQ stages on ONNX Runtime."""

from .bundle import Bundle, ModelError
from .models import open_model

__all__ = ["Bundle", "ModelError", "open_model"]
