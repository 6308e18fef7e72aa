"""Opening a model by name or by folder."""

import logging
from pathlib import Path

from ..core import StrPath, cache_folder
from .bundle import MANIFEST, Bundle, ModelError

STARTER = Path(__file__).parent / "starter"
FIRST_STARTER = "68a81fd04267097c"
"""The identity of version 0.1.0's starter model."""


def g1_folder() -> Path:
    """Return the released model's folder in the user's cache."""
    return cache_folder() / "models" / "g1"


def open_model(model: StrPath | Bundle) -> Bundle:
    """Open the model `starter`, the model `g1`, or the bundle in a folder.

    `g1` is downloaded on first use, with progress on standard error, and needs no network later.
    Raises `ModelError` if the model is unknown, damaged or cannot be downloaded.
    """
    if isinstance(model, Bundle):
        return model
    if model == "starter":
        return Bundle(STARTER)
    if model == "g1":
        return _open_g1()
    if not Path(model).is_dir():
        raise ModelError(f"No model {str(model)!r}. Choose starter, g1 or a bundle's folder.")
    return Bundle(model)


def _open_g1() -> Bundle:
    if (g1_folder() / MANIFEST).is_file():
        bundle = Bundle(g1_folder())
        if (origin := bundle.manifest.origin) and not origin.published_styles:
            logging.getLogger(__name__).warning(
                "g1 lacks its released styles. `motionserve model pull g1` downloads them."
            )
        return bundle
    if Path("g1", MANIFEST).is_file():
        raise ModelError(
            "g1 could mean the folder here or the released model, which is not downloaded yet. "
            "Write ./g1 for the folder, or run `motionserve model pull g1`."
        )
    from .release import pull_g1  # slow to import, and seldom needed

    return pull_g1(g1_folder(), refresh=False)


def identities_continued_by(bundle: Bundle) -> frozenset[str]:
    """The models whose sessions `bundle` takes up: itself, and for the starter the first one."""
    earlier = [FIRST_STARTER] if bundle.folder == STARTER else []
    return frozenset([bundle.identity, *earlier])
