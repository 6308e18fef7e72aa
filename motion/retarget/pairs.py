"""The pairs file, in which a user names the joints of body parts."""

from dataclasses import dataclass, field
from pathlib import Path

from ...core import FormatError, StrPath, file_errors, read_toml
from ..humanoid import PARTS

VERSION = 1


@dataclass(frozen=True)
class Pairs:
    """Joint names by part, for either skeleton. The parts that are not named are found."""

    source: dict[str, str] = field(default_factory=dict)
    target: dict[str, str] = field(default_factory=dict)


def read_pairs(path: StrPath) -> Pairs:
    """Read a TOML file with a `[source]` table, a `[target]` table, or both.

    Raises `FormatError` for an unknown version, table or part.
    """
    with file_errors(path):
        tables = read_toml(Path(path))
        if (version := tables.pop("version", VERSION)) != VERSION:
            raise FormatError(f"it is version {version!r:.20}, and only {VERSION} is known.")
        return Pairs(**{name: _checked(name, table) for name, table in tables.items()})


def _checked(name: str, table: object) -> dict[str, str]:
    if name not in ("source", "target") or not isinstance(table, dict):
        raise FormatError(f"it has {name!r:.40}, where only [source] and [target] belong.")
    for part, joint in table.items():
        if part not in PARTS:
            raise FormatError(f"no part {part!r:.40}. Choose from: {', '.join(PARTS)}.")
        if not isinstance(joint, str):
            raise FormatError(f"{name}.{part} must be a joint's name in quotes.")
    return table
