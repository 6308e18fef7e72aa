"""Downloading the tracking policy that `motionserve simulate` runs."""

from pathlib import Path

from ...motion.physics import pulled_policy_path
from ..bundle import ModelError
from . import published
from .download import DownloadError, download, download_lock


def pull_policy() -> Path:
    """Download the policy into the user's cache, or verify and repair it there.

    Returns its file, which exists only with the pinned SHA-256. Raises `ModelError`.
    """
    source, path = published.G1.policy, pulled_policy_path()
    with download_lock(path):
        try:
            download(source.url, path, source.sha256, source.size)
        except DownloadError as error:
            raise ModelError(
                f"Cannot download the policy: {error}. "
                f"Try again, or give --policy FILE a copy of {source.url}"
            ) from error
    return path
