"""Locating a release's files in a folder, which may be a whole clone of its repository."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...core import StrPath
from ...styles import mbstyle
from ..architecture import STAGES, StageName
from ..bundle import Bundle, ModelError
from .published import Layout

MAX_DEPTH = 8
MAX_FILES = 200_000
CLIPS = "G1-clip.ckpt"

_LAYOUTS: dict[str, Layout] = {
    ".safetensors": "safetensors",
    ".gguf": "gguf",
    ".ckpt": "checkpoint",
}
_STAGE_NAME = re.compile(r"(?:motionbricks_)?(root|pose|vq)(?:vae|-decoder)?")


@dataclass(frozen=True)
class ReleaseFiles:
    """The paths of one release's files."""

    folder: Path
    """Manifests are looked for from here down."""
    layout: Layout
    parts: dict[str, Path]
    """Each stage by its name, and `support` or else `mean` and `std`."""
    clips: Path | None = None
    mbstyles: dict[str, Path] = field(default_factory=dict)
    """By name. They are not used together with `clips`."""


def soma_error(path: Path) -> ModelError:
    """Build the error for a file of NVIDIA's other model."""
    return ModelError(
        f"{path} is of NVIDIA's SOMA human model, which motionserve does not run. "
        "Convert the G1 model, under g1/ in the same repository."
    )


def find_release(source: StrPath) -> ReleaseFiles:
    """Search the folder `source`. Raises `ModelError` unless it holds exactly one whole release."""
    folder = Path(source).resolve()
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise ModelError(f"{source} {problem}. Name the folder that holds all three networks.")
    if _is_bundle(folder):
        raise ModelError(f"{source} is a bundle already. Use it as it is: --model {source}")
    files = _files_under(folder)
    layout, parts = _networks(folder, files)
    if layout == "gguf":
        parts["support"] = _require_file(parts["pose"].with_name("support.gguf"))
        if parts["pose"].parent == folder and (folder.parent / "styles").is_dir():
            files += (folder.parent / "styles").glob(f"[!.]*{mbstyle.SUFFIX}")
            folder = folder.parent
    else:
        statistics = statistics_folder(parts["pose"])
        parts |= {name: _require_file(statistics / f"{name}.npy") for name in ("mean", "std")}

    clips = [path for path in files if path.name == CLIPS]
    styles = defaultdict(list)
    for path in files:
        if path.suffix == mbstyle.SUFFIX:
            styles[path.stem].append(path)
    if clips and (layout == "checkpoint" or not styles):
        return ReleaseFiles(folder, layout, parts, clips=_single(clips, CLIPS))
    mbstyles = {name: _single(paths, f"the style {name}") for name, paths in sorted(styles.items())}
    return ReleaseFiles(folder, layout, parts, mbstyles=mbstyles)


def run_folder(network: Path) -> Path:
    """Return a network's training run folder, which holds `stats/` and `skeleton/`."""
    return network.parents[1] if network.parent.name == "checkpoints" else network.parent


def statistics_folder(network: Path) -> Path:
    """Return the folder in which a network's `mean.npy` and `std.npy` belong."""
    if (network.parent / "mean.npy").exists():
        return network.parent
    return run_folder(network) / "stats" / "motion"


def _networks(folder: Path, files: list[Path]) -> tuple[Layout, dict[str, Path]]:
    """The layout of which all three networks are there, and their files."""
    found: dict[Layout, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    tensor_files = [path for path in files if path.suffix in _LAYOUTS and path.name != CLIPS]
    for path in tensor_files:
        if stage := _stage_of(path):
            found[_LAYOUTS[path.suffix]][stage].append(path)
    if not found:
        for path in tensor_files:
            if "soma" in str(path.relative_to(folder.parent)).lower():
                raise soma_error(path)
        raise ModelError(
            f"{folder} holds no MotionBricks release: neither pose.gguf nor a motionbricks_pose "
            "folder with a .safetensors or .ckpt file. `motionserve model pull g1` downloads one."
        )

    whole: list[Layout] = [layout for layout in found if len(found[layout]) == len(STAGES)]
    if len(whole) > 1:
        raise ModelError(
            f"{folder} holds more than one release ({' and '.join(sorted(whole))} files). "
            "Name a folder that holds one."
        )
    if whole:
        stages = found[whole[0]]
        return whole[0], {stage: _single(stages[stage], f"the {stage} network") for stage in STAGES}
    if len(found) > 1:
        held = (f"{' and '.join(sorted(found[layout]))} as {layout}" for layout in sorted(found))
        raise ModelError(
            f"{folder} holds a mixed set: {'; '.join(held)}. "
            "Take the root, pose and vq networks from one release."
        )
    ((layout, stages),) = found.items()
    raise ModelError(
        f"{folder} is an incomplete release: it has no {layout} file of the "
        f"{' or '.join(stage for stage in STAGES if stage not in stages)} network. "
        "Name the folder that holds all three, or fetch what is missing."
    )


def _stage_of(path: Path) -> StageName | None:
    """From a name such as `pose.gguf`, or a folder such as `motionbricks_pose`."""
    folders = [name for name in path.parts[-4:-1] if name.startswith("motionbricks_")]
    for name in (path.stem, *reversed(folders)):
        if match := _STAGE_NAME.fullmatch(name):
            return next(stage for stage in STAGES if stage == match[1])
    return None


def _files_under(folder: Path) -> list[Path]:
    """All but hidden files and bundles. Links are followed: the hub's cache consists of them."""
    files: list[Path] = []
    seen: set[Path] = set()
    for top, folders, names in os.walk(folder, followlinks=True):
        place = Path(top)
        if place.resolve() in seen or ("manifest.json" in names and _is_bundle(place)):
            folders.clear()
            continue
        seen.add(place.resolve())
        deeper = len(place.parts) - len(folder.parts) < MAX_DEPTH
        folders[:] = sorted(name for name in folders if deeper and not name.startswith("."))
        files += [place / name for name in sorted(names) if not name.startswith(".")]
        if len(files) + len(seen) > MAX_FILES:
            raise ModelError(f"{folder} holds over {MAX_FILES:,} files. Name the release's folder.")
    return files


def _is_bundle(folder: Path) -> bool:
    try:
        Bundle(folder)
    except ModelError:
        return False
    return True


def _single(paths: list[Path], what: str) -> Path:
    if len(paths) > 1:
        raise ModelError(
            f"{len(paths)} files could be {what}, such as {paths[0]} and {paths[1]}. "
            "Keep one, or name a folder that holds only one."
        )
    return paths[0]


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"The release is incomplete: {path} is missing. Fetch it too.")
    return path
