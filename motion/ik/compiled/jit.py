"""Compiling with numba, and keeping its cache valid when any compiled source changes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .. import tables

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), Path(tables.__file__)]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]


def inner(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def entry(function: Function) -> Function:
    """For a function that Python calls. It runs without the GIL.

    numba keeps the machine code in NUMBA_CACHE_DIR, beside the source or in the user's cache
    folder, whichever is first to be writable.
    """
    # numba would notice a change to the function's own file only, not to what it calls.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # nowhere to write
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
