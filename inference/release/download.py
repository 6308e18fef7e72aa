"""Downloading files whose SHA-256 is pinned, resuming where an earlier run stopped.

The transfer is `huggingface_hub`'s `http_get`, which takes any URL and resumes a dropped
connection. `hf_hub_download` would not do: it deletes a partial file when it is interrupted, checks
no pinned hash, reports on the machine's software, and goes to other hosts for Xet storage.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import filelock

from ...core import CACHE_VARIABLE, sha256_of
from ..bundle import ModelError
from .progress import announce

ATTEMPT_WAITS = (0.0, 1.0, 4.0)
"""Seconds to wait before each attempt. A server error or a wrong hash costs one attempt."""


class DownloadError(ModelError):
    """A source did not deliver a file. The message is a clause, for the caller to build on."""


def download(
    url: str,
    path: Path,
    sha256: str,
    max_bytes: int,
    *,
    token: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> None:
    """Fetch `url` to `path`, unless the file there already has the hash `sha256`.

    `path` appears only once the hash matches. Until then the bytes are in `PATH.part`, which the
    next call continues. `progress` gets the bytes held so far. Raises `DownloadError`.
    """
    if path.is_file() and sha256_of(path) == sha256:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.part")
    with suppress(FileNotFoundError):
        path.replace(partial)  # it may only be cut short
    problem = ""
    for wait in ATTEMPT_WAITS:
        time.sleep(wait)
        status = _fetch_rest(url, partial, max_bytes, token, progress)
        if status >= 500:
            problem = f"the server is busy or failing (HTTP {status})"
        elif status == 429:  # `http_get` has tried six times, as far apart as it was told to
            raise DownloadError(
                "the server is limiting requests (HTTP 429; HF_TOKEN raises Hugging Face's limit)"
            )
        elif status in (401, 403):
            raise DownloadError(
                f"access was refused (HTTP {status}; on Hugging Face, accept any terms on the "
                "repository's page, and run `hf auth login`)"
            )
        elif status not in (200, 416):  # 416: no bytes were left to send
            raise DownloadError(f"{path.name} is not available (HTTP {status})")
        elif sha256_of(partial) == sha256:
            partial.replace(path)
            return
        else:
            partial.unlink()
            problem = f"{path.name} arrived without its published SHA-256"
    raise DownloadError(problem)


def _fetch_rest(
    url: str, partial: Path, max_bytes: int, token: str | None, progress: Callable[[int], None]
) -> int:
    """Append what `partial` lacks. Returns 200, or the HTTP status of a refusal."""
    from huggingface_hub import errors, file_download
    from huggingface_hub.utils import httpx

    headers = {"User-Agent": "motionserve", "Accept-Encoding": "identity"}
    if token:
        headers["Authorization"] = f"Bearer {token}"

    def before_write(count: int) -> None:
        if file.tell() + count > max_bytes:
            raise DownloadError(f"{partial.stem} is longer than {max_bytes:,} bytes")
        progress(max(file.tell() + count, 0))

    bar: Any = lambda **_: nullcontext(SimpleNamespace(update=before_write))  # noqa: E731
    try:
        with partial.open("ab") as file:
            file_download.http_get(
                url, file, resume_size=file.tell(), headers=headers, tqdm_class=bar
            )
    except errors.OfflineModeIsEnabled as error:
        raise DownloadError("HF_HUB_OFFLINE is set") from error
    except errors.HfHubHTTPError as error:
        return error.response.status_code
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise DownloadError(f"{url!r:.60} is not a web address") from error
    except httpx.HTTPError as error:
        reason = str(error).removesuffix(".") or type(error).__name__
        raise DownloadError(f"the connection failed ({reason:.120})") from error
    return 200


@contextmanager
def download_lock(folder: Path) -> Iterator[None]:
    """Let one process at a time fill `folder`. An `OSError` in the block becomes a `ModelError`.

    The wait has no timeout: the system drops the lock when its holder ends, and each of the
    holder's own waits is limited.
    """
    lock = filelock.FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            announce(f"Waiting for another process that is getting {folder.name}.")
            lock.acquire()
        yield
    except OSError as error:
        raise ModelError(
            f"Cannot write in {folder.parent}: {error.strerror or error}. "
            f"{CACHE_VARIABLE} chooses another place."
        ) from error
    finally:
        lock.release()
