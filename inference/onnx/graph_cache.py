"""Prepared graphs on disk, one file each:

    weights | model | the model's length (uint64) | SHA-256 of the key and all that

A file is named by its key and never changed, only replaced or removed, so processes need no lock.
It is mapped, not read: replicas on one machine share one copy of the weights. The cache is only a
convenience. A damaged file is made again, and one that cannot be written stays in memory.
"""

import contextlib
import hashlib
import logging
import mmap
import os
import struct
import time
from collections.abc import Callable
from pathlib import Path

from ...core import CACHE_VARIABLE, FormatError, atomic_path, cache_folder
from .builder import PreparedGraph

VERSION = 1
MAX_BYTES = 4 * 2**30
MAX_FILES = 256

_SUFFIX = ".graph"
_LENGTH = struct.Struct("<Q")
_DIGEST_BYTES = 32
_STALE_SECONDS = 3600

_log = logging.getLogger(__name__)
_unwritable: set[Path] = set()


def cached(key: str, prepare: Callable[[], PreparedGraph], folder: str = "graphs") -> PreparedGraph:
    """Return the graph stored under `key`, or else call `prepare` and store its result."""
    name = hashlib.sha256(f"{VERSION} {key}".encode()).hexdigest()[:32]
    path = cache_folder() / folder / f"{name}{_SUFFIX}"
    if found := _read(path):
        return found
    prepared = prepare()
    if not _store(path, prepared):
        return prepared
    del prepared  # the file's copy takes its place in memory
    return _read(path) or prepare()


def release_pages(prepared: PreparedGraph) -> None:
    """Drop the resident pages of the weights. Those that the session still reads come back."""
    if hasattr(mmap, "MADV_DONTNEED") and isinstance(memory := prepared.weights.obj, mmap.mmap):
        with contextlib.suppress(OSError):  # locked memory stays
            memory.madvise(mmap.MADV_DONTNEED)  # shared mappings keep their contents


def _read(path: Path) -> PreparedGraph | None:
    try:
        with path.open("rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError):  # missing or empty
        return None
    body, digest = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    if digest != _digest(path, body):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the least recently used go first
    end = len(body) - _LENGTH.size
    start = end - _LENGTH.unpack(body[end:])[0]
    return PreparedGraph(bytes(body[start:end]), body[:start])


def _store(path: Path, prepared: PreparedGraph) -> bool:
    parts = prepared.weights, prepared.model, _LENGTH.pack(len(prepared.model))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _evict(path.parent, sum(map(len, parts)))
        with atomic_path(path) as partial, partial.open("wb") as file:
            file.writelines([*parts, _digest(path, *parts)])
    except (OSError, FormatError) as error:
        if cache_folder() not in _unwritable:
            _unwritable.add(cache_folder())
            _log.warning(
                "Prepared graphs are not cached, so each start makes them again (%s). "
                "Set %s to a folder that can be written.",
                error,
                CACHE_VARIABLE,
            )
        return False
    return True


def _digest(path: Path, *parts: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    for part in parts:
        digest.update(part)
    return digest.digest()


def _evict(folder: Path, size: int) -> None:
    """Make room for `size` bytes: remove stale partial files, then the least recently used."""
    files = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):  # another process removed it first
            status = path.stat()
            if not path.name.startswith("."):
                files.append((status.st_mtime, status.st_size, path))
            elif status.st_mtime < time.time() - _STALE_SECONDS:
                path.unlink()
    for count, (_, file_size, path) in enumerate(sorted(files, reverse=True), start=2):
        size += file_size
        if size > MAX_BYTES or count > MAX_FILES:
            with contextlib.suppress(OSError):
                path.unlink()
