"""What commands print. Results go to standard output; notes and progress to standard error."""

import json
import sys
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(report: Any) -> None:
    print(json.dumps(report, indent=2))


def print_table(rows: list[list[str]]) -> None:
    """Print rows as aligned columns of plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())
