"""Downloading pinned files from the Hugging Face Hub, resuming where an earlier run stopped.

`huggingface_hub` supplies the address, the HTTP session and the user's token. Its own
`hf_hub_download` is not used: that deletes a partial file when it is interrupted, so the next run
starts again. It would also keep a second copy in its cache, report on the machine's software, and
go to other hosts for Xet storage.
"""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ...motion.files import sha256_of
from ..bundle import ModelError
from .published import HubDistribution, PublishedFile

RETRY_WAITS = (1.0, 4.0)
"""Seconds before each further try. A try that gets further than any before starts them anew."""

_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class DownloadError(ModelError):
    """A source did not deliver a file. The message is a clause, for the caller to build on."""


class _PassingError(DownloadError):
    """Another try may well succeed."""


def bytes_held(files: Iterable[PublishedFile], folder: Path) -> int:
    """How much of `files` earlier runs left in `folder`."""
    return sum(min(_size(folder / file.path), file.size) for file in files)


def download(
    source: HubDistribution,
    files: Iterable[PublishedFile],
    folder: Path,
    report: Callable[[int], None] = lambda done: None,
) -> None:
    """Bring each file to its path under `folder`, with its published size and hash.

    A file that is there in part is continued. `report` is called with the bytes done in all.
    """
    before = 0
    for file in files:
        path = folder / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        # A second go, from the start, mends damage on the way or in what an earlier run left.
        for _ in range(2):
            _complete(source, file, path, lambda done, before=before: report(before + done))
            if _size(path) == file.size and sha256_of(path) == file.sha256:
                break
            path.unlink()
        else:
            raise DownloadError(f"{file.path} twice arrived without its published SHA-256")
        before += file.size
        report(before)


def _complete(
    source: HubDistribution, file: PublishedFile, path: Path, report: Callable[[int], None]
) -> None:
    furthest, waits = _size(path), list(RETRY_WAITS)
    while _size(path) < file.size:
        try:
            _request_rest(source, file, path, report)
        except _PassingError:
            if _size(path) > furthest:
                furthest, waits = _size(path), list(RETRY_WAITS)
            if not waits:
                raise
            time.sleep(waits.pop(0))


def _request_rest(
    source: HubDistribution, file: PublishedFile, path: Path, report: Callable[[int], None]
) -> None:
    import huggingface_hub as hub
    from huggingface_hub import constants
    from huggingface_hub.utils import httpx

    if hub.is_offline_mode():
        raise DownloadError("HF_HUB_OFFLINE is set")
    endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    url = hub.hf_hub_url(source.repository, file.path, revision=source.revision, endpoint=endpoint)
    held = _size(path)
    headers = {"User-Agent": "motionserve", "Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
    if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := hub.get_token()):
        headers["Authorization"] = f"Bearer {token}"
    wrong_size = DownloadError(f"{file.path} does not have its published {file.size:,} bytes")

    try:
        with hub.get_session().stream(
            "GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
        ) as response:
            _check_status(response.status_code, file)
            if response.status_code != 206:  # a server may ignore the range and send everything
                held = 0
            if response.headers.get("Content-Length") not in (None, str(file.size - held)):
                raise wrong_size
            with path.open("ab" if held else "wb") as output:
                for chunk in response.iter_bytes():
                    if held + len(chunk) > file.size:
                        raise wrong_size
                    held += output.write(chunk)
                    report(held)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise DownloadError(f"HF_ENDPOINT, {endpoint!r:.80}, is not a web address") from error
    except httpx.HTTPError as error:
        reason = str(error).removesuffix(".") or type(error).__name__
        raise _PassingError(f"the connection failed ({reason:.120})") from error
    if held < file.size:
        raise _PassingError(f"{file.path} ended after {held:,} of {file.size:,} bytes")


def _check_status(status: int, file: PublishedFile) -> None:
    if status in (401, 403):
        raise DownloadError(
            f"access was refused (HTTP {status}; accept any terms on the repository's page, and "
            "run `hf auth login`)"
        )
    if status in _PASSING_STATUSES:
        raise _PassingError(f"the hub is busy or failing (HTTP {status})")
    if status not in (200, 206):
        raise DownloadError(f"{file.path} is not to be had (HTTP {status})")


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
