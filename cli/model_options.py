"""The options with which commands choose a model and how it runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[str, typer.Option("--model", help="starter, g1, or a bundle's folder.")]
Precision = Annotated[
    Literal["float32", "int8", "float16"],
    typer.Option(help="int8 is faster on a CPU, float16 on CUDA; both are less exact."),
]
Device = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where the networks run.")]
Threads = Annotated[
    int | None, typer.Option(help="Threads for each network. Default: from the CPUs granted.")
]
Styles = Annotated[
    Path | None,
    typer.Option("--styles", metavar="DIR", help="A folder of styles, in place of your own."),
]
Graph = Annotated[
    Path | None,
    typer.Option("--graph", metavar="FILE", help="A motion graph, in place of the G1's own."),
]
Meshes = Annotated[
    Path | None,
    typer.Option(
        "--meshes", metavar="DIR", help="Unitree's STL files. Default: those pulled, if any."
    ),
]
