"""JSON as people type it: in any encoding, with comments, trailing commas or a code fence."""

import json
import re
from pathlib import Path
from typing import Any

from ..errors import FormatError
from ..files import StrPath, stand_in
from .source import plain_text

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_REMARK = re.compile(_STRING + r"|(?://|#|```).*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])")


def read_json(path: StrPath, max_bytes: int) -> Any:
    """The value in a file, in which no object may repeat a name."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(data) > max_bytes:
        raise FormatError(f"{path} is too large: it may be at most {max_bytes >> 20} MiB.")
    if problem := stand_in(data):
        raise FormatError(f"{path} {problem}")
    try:
        return _parsed(plain_text(data).decode())
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :][:20].partition("\n")[0].strip()
        hint = ' Quote with straight double quotes (").' if found[:1] in tuple("'‘“„") else ""
        raise FormatError(
            f"{path} is not JSON: line {error.lineno}, column {error.colno} "
            f"{f'has {found!r}' if found else 'ends too soon'} "
            f"({error.msg.removesuffix(' at')}).{hint}"
        ) from None
    except (RecursionError, ValueError) as error:
        raise FormatError(f"{path} is not JSON that can be read: {error!s:.120}.") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError:
        text = _LAST_COMMA.sub(_blanked, _REMARK.sub(_blanked, text))
    return json.loads(text, object_pairs_hook=_without_repeats)


def _blanked(match: re.Match[str]) -> str:
    """A string as it is, and anything else as spaces, so that errors keep their line and column."""
    return match[1] or re.sub(".", " ", match[0])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"an object gives {name!r:.80} twice")
        fields[name] = value
    return fields
