"""`motionserve bench`."""

from typing import Annotated, Any

import typer

from .. import model_options
from ..output import JsonFlag, note, print_json, print_table

_SPEED = {
    "engine": ("engine", "{}"),
    "batch": ("batch", "{}"),
    "root_ms": ("root", "{:.2f}"),
    "pose_ms": ("pose", "{:.2f}"),
    "vq_ms": ("vq", "{:.2f}"),
    "outside_ms": ("outside", "{:.2f}"),
    "whole_ms": ("whole", "{:.2f}"),
    "floor_ms": ("floor", "{:.2f}"),
    "plans_per_second": ("plans/s", "{:.1f}"),
    "times_baseline": ("vs pytorch", "{:.2f}x"),
    "times_lone": ("vs batch 1", "{:.2f}x"),
}
_MACHINE = "{cpu}, {cpus_granted} CPUs granted, {system}, ONNX Runtime {onnxruntime}"
_HEADING = (
    "Threads: {threads}, on {provider}. Milliseconds of {clock} time a batch, {tokens} tokens."
)
_FLOOR = (
    "floor: {weights_mb:.0f} MB at {read_gb_per_second:.1f} GB/s; "
    "{giga_operations:.2f} G operations a plan at {giga_operations_per_second:.0f} G/s"
)
_ERROR = (
    "against float32, {plans} plans: {durations_changed} durations and {codes_changed:.1%} of "
    "codes changed; joints moved {joint_mean_mm:.1f} mm (p99 {joint_p99_mm:.1f}, "
    "worst {joint_worst_mm:.1f})"
)
_START = (
    "is ready in {first_seconds:.1f} s, or {cached_seconds:.1f} s cached "
    "({first_cpu_seconds:.1f} and {cached_cpu_seconds:.1f} s of CPU time)\n"
    "  its pose stage holds {pose_first_mb:.0f} MB, or {pose_cached_mb:.0f} MB cached "
    "(float32 weights: {pose_float32_weights_mb:.0f} MB)"
)


def register(app: typer.Typer) -> None:
    app.command()(bench)


def _repeatable(flag: str, text: str, default: str, metavar: str = "N") -> Any:
    return typer.Option(
        flag, metavar=metavar, help=f"{text} Repeat for several. Default: {default}."
    )


def bench(
    models: Annotated[
        list[str] | None,
        _repeatable(
            "--model",
            "starter, g1, a bundle's folder, or random: random weights of g1's size.",
            "starter and random",
            "MODEL",
        ),
    ] = None,
    parts: Annotated[
        list[str] | None, _repeatable("--part", "speed, start or error.", "all", "PART")
    ] = None,
    threads: Annotated[
        list[int] | None, _repeatable("--threads", "The most threads for a stage.", "1 and 2")
    ] = None,
    batches: Annotated[
        list[int] | None, _repeatable("--batch", "Plans in a batch.", "1, 2, 4, 8 and 16")
    ] = None,
    rounds: Annotated[int, typer.Option(help="How many times each timing is repeated.")] = 5,
    baseline: Annotated[bool, typer.Option(help="Time eager PyTorch on the CPU too.")] = True,
    device: model_options.Device = "cpu",
    as_json: JsonFlag = False,
) -> None:
    """Time models on this machine, next to PyTorch and to the roofline floor."""
    from ...benchmarks.bench import Bench

    lists = {"models": models, "parts": parts, "threads": threads, "batches": batches}
    chosen: dict[str, Any] = {name: values for name, values in lists.items() if values}
    report = Bench(**chosen, device=device, rounds=rounds, baseline=baseline).run(note)
    if as_json:
        print_json(report)
        return
    print(_MACHINE.format(**report["machine"]))
    for model in report["models"]:
        print(f"\n{model['model']}: {model['parameters'] / 1e6:.1f} M parameters")
        for speed in model.get("speed", []):
            _print_speed(speed)
        _print_lines(_ERROR, model.get("error", {}))
        _print_lines(_START, model.get("start", {}))


def _print_speed(speed: dict[str, Any]) -> None:
    print(_HEADING.format(**speed))
    cells = [
        [
            "-" if row.get(key) is None else form.format(row[key])
            for key, (_, form) in _SPEED.items()
        ]
        for row in speed["rows"]
    ]
    print_table([[title for title, _ in _SPEED.values()], *cells])
    if (equal := speed["codes_equal_baseline"]) is not None:
        print(f"float32 chose {'the same codes as' if equal else 'other codes than'} pytorch")
    for precision, agents in speed["agents"].items():
        print(f"{precision} keeps {agents} agents walking in real time")
    _print_lines(_FLOOR, speed["floor"])
    print()


def _print_lines(template: str, by_precision: dict[str, dict[str, float]]) -> None:
    for precision, figures in by_precision.items():
        print(precision, template.format(**figures))
