"""The vectors recorded from Kimodo."""

import json
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from support import shared


@cache
def _file(name):
    return load_file(shared(f"reference/kimodo/{name}.safetensors"))


def vectors(name, prefix=""):
    """The tensors of a file that start with `prefix`, by the rest of their names."""
    found = {k.removeprefix(prefix): v for k, v in _file(name).items() if k.startswith(prefix)}
    assert found, f"nothing in {name} starts with {prefix!r}"
    return found


@cache
def recorded_skeleton(name):
    return json.loads(shared("reference/kimodo/skeletons.json").read_text())[name]


def assert_within(actual, expected, tolerance):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)
