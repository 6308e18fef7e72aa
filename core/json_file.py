"""Reading JSON as people type it: with // and /* */ comments, and trailing commas."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import rapidjson

from .errors import FormatError
from .file_reader import file_errors, read_small_text
from .files import StrPath

_HINTS = dict.fromkeys("'‘“„", ' Quote with straight double quotes (").')
_HINTS["#"] = " Begin a comment with //."


class _Decoder(rapidjson.Decoder):
    """Collects each object as a list of pairs, so that a repeated name shows."""

    def start_object(self) -> Any:
        return []

    def end_object(self, pairs: Any) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            raise FormatError(f"an object gives {name!r:.80} twice.")
        return fields


def read_json(path: StrPath, max_bytes: int) -> Any:
    """The value in a JSON file, which may stand in a Markdown code fence.

    Raises `FormatError` for a larger file, bad syntax (by line and column) or a repeated name.
    """
    with file_errors(path):
        text = read_small_text(Path(path), max_bytes).rstrip()
        return parse_json(text.removeprefix("```json").removeprefix("```").removesuffix("```"))


def parse_json(text: str) -> Any:
    """The value in JSON text. Raises `FormatError` for bad syntax or a repeated name."""
    data = text.encode(errors="replace")
    try:
        return _Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)(data)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON: {_describe(error, data)}") from None


def _describe(error: Exception, data: bytes) -> str:
    """RapidJSON's message, with a line and column in place of its offset in bytes."""
    if not (match := re.match(r"Parse error at offset (\d+): (.*)", str(error))):
        return f"{error!s:.120}."
    offset = int(match[1])
    lines = data[:offset].decode(errors="ignore").split("\n")
    found = data[offset : offset + 20].decode(errors="ignore").partition("\n")[0].strip()
    return (
        f"line {len(lines)}, column {len(lines[-1]) + 1} "
        f"{f'has {found!r}' if found else 'ends too soon'} ({match[2].rstrip('.!')})."
        f"{_HINTS.get(found[:1], '')}"
    )
