"""The report of `motionserve load`, as text."""

from collections.abc import Iterator
from typing import Any

from .output import print_table
from .text import printable

Figures = dict[str, Any]


def print_report(report: Figures) -> None:
    """Print the tables of a report from `LoadTest.run`."""
    stopped = ", stopped early" if report["interrupted"] else ""
    heading = f"{report['url']}, model {report['model']}, seed {report['seed']}"
    print(printable(f"{heading}, {report['seconds']:.0f} s{stopped}"))
    for table in (_waits, _counts, _stages, _admitted, _parts, _trends):
        if len(rows := table(report)) > 1:
            print()
            print_table(rows)
    rule = "under 1% of plans late, median command to motion under 150 ms"
    print(f"\nMost users held: {report['users_held']} ({rule})")


def _number(value: float | None, form: str = ".0f") -> str:
    return "-" if value is None else format(value, form)


def _by_code(counts: dict[str, int]) -> str:
    return printable(", ".join(f"{count} {code}" for code, count in counts.items())) or "0"


def _waits(report: Figures) -> list[list[str]]:
    waits = {
        "plan, from when it was due": report["total"]["plan_ms"],
        "command to motion": report["total"]["command_to_motion_ms"],
        "joining": report["join_ms"],
        "a refusal": report["refusal_ms"],
        "generator behind its clock": report["generator"]["lag_ms"],
    }
    rows = [[name, *map(_number, ranks.values())] for name, ranks in waits.items()]
    return [["milliseconds", *report["join_ms"]], *rows]


def _counts(report: Figures) -> list[list[str]]:
    total, own, left = report["total"], report["generator"], report["departures"]
    share, each = _number(total["late_share"], ".2%"), _number(own["cpu_ms_per_plan"], ".2f")
    lone, seen = report["lone_plan_cpu_ms"], total["room_plans_per_second"]
    return [
        ["plans due", f"{total['plans_due']}, of them {total['commands']} for commands"],
        ["plans late", f"{total['plans_late']} ({share}); {total['plans_never']} never came"],
        ["plans a second", _number(total["plans_per_second"], ".1f")],
        *([["others' plans a second", f"{seen:.0f}, in the lobby"]] if seen else []),
        ["underruns", str(total["underruns"])],
        ["refusals", _by_code(report["refusals"])],
        ["reconnects", str(total["reconnects"])],
        ["sessions given up", _by_code(report["failures"])],
        ["users who left", f"{left['polite']} politely, {left['dropped']} by dropping the socket"],
        ["generator's CPU", f"{_number(own['cores'], '.1%')} of a core, {each} ms a plan"],
        *([["a lone plan's CPU", f"{lone:.2f} ms, in this process"]] if lone else []),
    ]


def _stages(report: Figures) -> list[list[str]]:
    heads = ["users", "idle", "plans", "plans/s", "p50", "p95", "p99", "late", "motion p50"]
    rows = [[*heads, "underruns", "refusals", "CPU ms a plan", "× lone", "held"]]
    for stage in report["stages"]:
        rows.append(
            [
                *(str(stage[key]) for key in ("users", "idle", "plans_due")),
                _number(stage["plans_per_second"], ".1f"),
                *(_number(stage["plan_ms"][rank]) for rank in ("p50", "p95", "p99")),
                _number(stage["late_share"], ".2%"),
                _number(stage["command_to_motion_ms"]["p50"]),
                *(str(stage[key]) for key in ("underruns", "refusals")),
                _number(stage["server_cpu_ms_per_plan"], ".1f"),
                _number(stage["cpu_over_lone_plan"], ".2f"),
                "yes" if stage["held"] else "no" if stage["commands"] else "-",
            ]
        )
    return rows if report["server"] else [row[:-3] + row[-1:] for row in rows]


def _admitted(report: Figures) -> list[list[str]]:
    """The stages again, for only those users whom a full server let in."""
    rows = [
        [
            *(str(stage[key]) for key in ("users", "admitted")),
            *(_number(stage["admitted_plan_ms"][rank]) for rank in ("p50", "p95", "p99")),
            _number(stage["admitted_late_share"], ".2%"),
        ]
        for stage in report["stages"]
        if "full" in report["refusals"]
    ]
    return [["users", "of them admitted", "their p50", "p95", "p99", "late"], *rows]


def _parts(report: Figures) -> list[list[str]]:
    forms = {"cpu_ms_per_plan": ".2f", "cores": ".3f", "cores_at_rest": ".3f", "memory_mb": ".0f"}
    heads = ["server", "CPU ms a plan", "cores", "cores at rest", "memory MB"]
    return [heads, *_rows(report["server"] or {}, forms)]


def _trends(report: Figures) -> list[list[str]]:
    forms = {"first_third": ".1f", "last_third": ".1f", "change": "+.1%", "max": ".0f"}
    heading = f"after {report['trends']['warm_up_seconds']:.0f} s of warm-up"
    heads = [heading, "first third", "last third", "change", "most"]
    return [heads, *_rows(report["trends"]["levels"], forms)]


def _rows(by_name: dict[str, Figures], forms: dict[str, str]) -> Iterator[list[str]]:
    for name, figures in by_name.items():
        title = name.replace("_mb", " MB").replace("_", " ")
        yield [title, *(_number(figures[key], form) for key, form in forms.items())]
