"""Downloading Unitree's meshes of the G1 from MuJoCo Menagerie."""

import shutil
from collections.abc import Callable
from pathlib import Path

import httpx

from ...motion import FormatError, MotionServeError, meshes
from ...motion.files import atomic_path

COMMIT = "cfd91c5605e90f0b77860ae2278ff107366acc87"
SOURCE = f"https://raw.githubusercontent.com/google-deepmind/mujoco_menagerie/{COMMIT}/unitree_g1"
LICENCE = "BSD-3-Clause, copyright Unitree Robotics"


def pull_meshes(
    source: str = SOURCE, progress: Callable[[str, float], None] = lambda task, done: None
) -> Path:
    """Their folder in the user's cache. It appears when all are there; a download that broke off
    keeps the files that it has."""
    folder = meshes.pulled_folder()
    if folder.is_dir():
        try:
            meshes.read_meshes(folder)
            return folder
        except FormatError:
            shutil.rmtree(folder)
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    names = ["LICENSE", *(f"assets/{name}.STL" for name in meshes.FILES)]
    with httpx.Client(timeout=30, follow_redirects=True) as client:
        for number, name in enumerate(names):
            progress("Downloading meshes", number / len(names))
            if not (path := partial / Path(name).name).exists():
                _download(client, f"{source}/{name}", path)
    return partial.rename(folder)


def _download(client: httpx.Client, url: str, path: Path) -> None:
    try:
        with atomic_path(path) as partial, client.stream("GET", url) as response:
            response.raise_for_status()
            with partial.open("wb") as file:
                for block in response.iter_bytes():
                    if file.tell() + len(block) > meshes.MAX_FILE_BYTES:
                        raise FormatError(f"{url} is too large to be a mesh.")
                    file.write(block)
            if path.suffix == ".STL":
                meshes.read_stl(partial)
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise MotionServeError(
            f"Cannot download {path.name}: {cause}. Try again, or give a copy with --meshes DIR."
        ) from None
