"""How commands read and describe a style."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .text import printable, spans

if TYPE_CHECKING:
    from ..styles import Style


def read_any_style(path: Path) -> "Style | None":
    """The style in a file that is named as one, or None for any other path."""
    from ..styles import file, mbstyle

    readers = {file.SUFFIX: file.read_style, mbstyle.SUFFIX: mbstyle.read_mbstyle}
    reader = readers.get(path.suffix.lower())
    return reader(path) if reader else None


def style_summary(style: "Style") -> dict[str, Any]:
    """A style's settings, as JSON values."""
    return {
        "name": style.name,
        "kind": style.kind,
        "stride": style.stride
        and {"seconds": style.stride.seconds, "metres": abs(style.stride.travel)},
        "speed": style.speed,
        "key": style.key,
        "frames": len(style),
        "clips": len(style.clip_starts),
        "durations": style.durations,
        "description": style.description,
        "source_sha256": style.source_sha256,
    }


def style_table(summaries: list[dict[str, Any]], *extra: str) -> list[list[str]]:
    """Rows under a header, with a column for each of the `extra` fields."""
    return [["style", "kind", "key", "m/s", "frames", "durations", *extra, "description"]] + [
        [
            style["name"],
            style["kind"],
            style["key"] or "-",
            f"{style['speed']:g}",
            str(style["frames"]),
            spans(style["durations"]),
            *(style[field] for field in extra),
            printable(style["description"]),
        ]
        for style in summaries
    ]
