"""Where motionserve keeps a user's files. The environment variables override the defaults."""

import os
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "MOTIONSERVE_CACHE_DIR"
DATA_VARIABLE = "MOTIONSERVE_DATA_DIR"


def cache_folder() -> Path:
    """The folder for what can be fetched or made again: models and prepared graphs."""
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("motionserve"))


def data_folder() -> Path:
    """The folder for what the user made: styles and sessions."""
    return Path(os.environ.get(DATA_VARIABLE) or platformdirs.user_data_dir("motionserve"))
