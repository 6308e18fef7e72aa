"""From a model's name to its bundle."""

from pathlib import Path

from ..motion.files import StrPath
from .bundle import Bundle, ModelError

STARTER = Path(__file__).parent / "starter"


def open_model(model: StrPath | Bundle) -> Bundle:
    """The bundle of `starter`, or the one in a folder."""
    if isinstance(model, Bundle):
        return model
    if model == "starter":
        return Bundle(STARTER)
    if not Path(model).is_dir():
        raise ModelError(f"No model {str(model)!r}. Choose starter or a bundle's folder.")
    return Bundle(model)
