"""Cached compilation that also notices changes to this folder and to the G1's data."""

import hashlib
from pathlib import Path

from ...ik.compiled import jit
from .. import links

_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(links.__file__), links.DATA_FILE]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]

inner = jit.inner


def entry(function: jit.Function) -> jit.Function:
    """For a function that Python calls. The tables that it reads are compiled into it."""
    function.__qualname__ += f"_{_DIGEST}"
    return jit.entry(function)
