"""From a model's name to its bundle."""

from pathlib import Path

from ..motion.files import StrPath
from ..motion.folders import cache_folder
from .bundle import MANIFEST, Bundle, ModelError

STARTER = Path(__file__).parent / "starter"


def g1_folder() -> Path:
    """Where the released model is kept."""
    return cache_folder() / "models" / "g1"


def open_model(model: StrPath | Bundle) -> Bundle:
    """The bundle of `starter`, of `g1`, or in a folder.

    `g1` is downloaded on first use, with progress on standard error, and needs no network later.
    """
    if isinstance(model, Bundle):
        return model
    if model == "starter":
        return Bundle(STARTER)
    if model == "g1":
        return Bundle(g1_folder()) if (g1_folder() / MANIFEST).is_file() else _first_use_of_g1()
    if not Path(model).is_dir():
        raise ModelError(f"No model {str(model)!r}. Choose starter, g1 or a bundle's folder.")
    return Bundle(model)


def _first_use_of_g1() -> Bundle:
    from .release import pull_g1

    if Path("g1", MANIFEST).is_file():
        raise ModelError(
            "g1 could mean the folder here or the released model, which is not downloaded yet. "
            "Write ./g1 for the folder, or run `motionserve model pull g1`."
        )
    return pull_g1(refresh=False)
