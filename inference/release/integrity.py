"""Checking that a release's files are whole, and are those that its own manifests list."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...core import FormatError, decode_text, describe_placeholder
from ..bundle import MAX_MANIFEST_BYTES, ModelError, Weights

_ZERO_BLOCK = 4096  # weights; longer than any bias of the released networks
_MAX_WEIGHT = 1e6
_SUMS = "SHA256SUMS"
_SUM_LINE = re.compile(r"([0-9a-fA-F]{64})\s+\*?(.+)")
_RECORDS = {
    "motionbricks-gguf-distribution-v1": "files",
    "motionbricks-gguf-bundle-v1": "components",
    "motionbricks-style-bundle-v1": "styles",
}
"""Where each format of manifest keeps its records."""


def check_downloaded(path: Path) -> None:
    """Raise `ModelError` for an unreadable or empty file, a Git LFS pointer or a web page."""
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror or error}.") from error
    if problem := describe_placeholder(start):
        raise ModelError(f"{path} {problem}")


def check_manifests(folder: Path, hashes: Mapping[Path, str]) -> set[Path]:
    """Compare files' SHA-256 `hashes` with each manifest between them and `folder`.

    Returns the files that a manifest lists. Raises `ModelError` for one that does not match.
    """
    listed = set()
    places = {place for path in hashes for place in path.parents if place.is_relative_to(folder)}
    for place in sorted(places):
        for manifest in (place / name for name in ("MANIFEST.json", "manifest.json", _SUMS)):
            for name, sha256 in _read_records(manifest) if manifest.is_file() else ():
                listed.add(path := place / name.replace("\\", "/"))
                if path in hashes and hashes[path] != sha256.lower():
                    raise ModelError(
                        f"{path} does not match its SHA-256 in {manifest}: it is damaged or from "
                        "another set. Fetch it again or, if you replaced it, remove that manifest."
                    )
    return listed


def check_plausible(weights: Weights, path: Path) -> None:
    """Raise `ModelError` for values that damage gives and training does not.

    An unfinished parallel download leaves runs of zeros, and stray bytes read as huge numbers.
    """
    for name, tensor in weights.items():
        blocks = tensor.ravel()[: tensor.size // _ZERO_BLOCK * _ZERO_BLOCK].reshape(-1, _ZERO_BLOCK)
        if not blocks.any(axis=1).all() or float(max(tensor.max(), -tensor.min())) > _MAX_WEIGHT:
            raise ModelError(
                f"{path} is damaged: {name} holds a long run of zeros or a huge number. Fetch it "
                f"again or, if it was trained so, list its SHA-256 in a {_SUMS} beside it."
            )


def _read_records(manifest: Path) -> list[tuple[str, str]]:
    try:
        if manifest.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is over {MAX_MANIFEST_BYTES >> 20} MiB")
        text = decode_text(manifest.read_bytes())
        return list(_sums(text) if manifest.name == _SUMS else _json_records(text))
    except (OSError, ValueError, TypeError, KeyError, RecursionError, FormatError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ModelError(
            f"Cannot read the manifest {manifest} ({reason:.120}). Fetch it again, or remove it."
        ) from error


def _sums(text: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if match := _SUM_LINE.fullmatch(line):
            yield match[2], match[1]
        elif line and not line.startswith("#"):
            raise ValueError(f"line {number} is not a SHA-256 and a file's name")


def _json_records(text: str) -> Iterator[tuple[str, str]]:
    fields = json.loads(text)
    key = _RECORDS.get(str(fields.get("format"))) if isinstance(fields, dict) else None
    records = fields[key] if key else []  # many other things are called manifest.json
    for record in records.values() if isinstance(records, dict) else records:
        yield str(record["path"]), str(record["sha256"])
