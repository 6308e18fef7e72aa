"""Downloading Unitree's meshes of the G1 from MuJoCo Menagerie."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ...core import sha256_of
from ...motion.shapes import meshes
from ..bundle import ModelError
from . import published
from .download import DownloadError, download, download_lock


def pull_meshes(progress: Callable[[str, float], None] = lambda task, done: None) -> Path:
    """Download the meshes into the user's cache, or verify and repair them there.

    Returns their folder, which exists only while every file has its pinned SHA-256. An interrupted
    download is continued. `progress` gets the share that is done. Raises `ModelError`.
    """
    source, folder = published.G1.meshes, meshes.pulled_folder()
    partial = folder.with_suffix(".partial")
    with download_lock(folder):
        paths = {folder / Path(name).name: sha256 for name, sha256 in source.files.items()}
        if all(path.is_file() and sha256_of(path) == sha256 for path, sha256 in paths.items()):
            return folder
        if folder.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
            folder.rename(partial)
        for number, (name, sha256) in enumerate(source.files.items()):
            progress("Downloading meshes", number / len(paths))
            path = partial / Path(name).name
            try:
                download(f"{source.url}/{name}", path, sha256, meshes.MAX_FILE_BYTES)
            except DownloadError as error:
                raise ModelError(
                    f"Cannot download the meshes: {error}. "
                    "Try again, or give a copy with --meshes DIR."
                ) from error
        return partial.rename(folder)
