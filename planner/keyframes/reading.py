"""Keys in each form that users give them: `Keyframe`s, our JSON, or Kimodo's constraints."""

from collections.abc import Sequence
from typing import Any

from ...core import StrPath, read_json
from ...motion.representations import constraint_file
from ...styles import StyleLibrary
from ..engine import Steps
from .constraints import inbetween_constraints
from .inbetweening import Inbetween, InbetweenOptions, inbetween_keyframes
from .keyframe import Keyframe, parse_keyframes


def read_keys(path: StrPath) -> Any:
    """The JSON in a file of keys, for `inbetween`. Raises `FormatError` if it is not JSON."""
    return read_json(path, constraint_file.MAX_BYTES)


def inbetween(keys: Any, styles: StyleLibrary, options: InbetweenOptions) -> Steps[Inbetween]:
    """Motion through keys in any of the forms. Raises `InputError`, which names the bad key."""
    if isinstance(keys, list) and any(isinstance(key, dict) and "type" in key for key in keys):
        return inbetween_constraints(keys, styles, options)
    typed = isinstance(keys, Sequence) and keys and all(isinstance(k, Keyframe) for k in keys)
    return inbetween_keyframes(keys if typed else parse_keyframes(keys, styles), styles, options)
