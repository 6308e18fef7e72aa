"""The files and functions that docs/architecture.md names are there."""

import re

from support import REPOSITORY

PAGE = (REPOSITORY / "docs/architecture.md").read_text("utf-8")


def test_every_file_exists():
    paths = re.findall(r"`([\w/]+/\w+\.(?:py|js))`", PAGE)
    assert len(paths) > 20
    assert [path for path in paths if not (REPOSITORY / path).is_file()] == []


def test_every_function_is_defined_in_its_file():
    pairs = re.findall(r"^\| `([\w/]+\.(?:py|js))` \| `(\w+)` \|", PAGE, re.MULTILINE)
    pairs += [pair[::-1] for pair in re.findall(r"`(\w+)` in\s+`([\w/]+\.py)`", PAGE)]
    assert len(pairs) > 20
    for path, name in pairs:
        definition = rf"^\s*((async )?def |class )?{name}[(:]"
        assert re.search(definition, (REPOSITORY / path).read_text("utf-8"), re.MULTILINE), name
