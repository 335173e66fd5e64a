"""Turns the benchmark's JSON lines into a Markdown table and SVG charts."""

from __future__ import annotations

import statistics
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from program_peers import REWRITTEN

Line = dict[str, Any]

AHEAD, BEHIND, NEUTRAL = "#0072b2", "#d55e00", "#555555"  # distinct without colour vision too


@dataclass(frozen=True)
class Match:
    """Jitweld and its rivals, on one variant of one workload on one kind of device."""

    name: str
    ours: Line
    rivals: list[Line]

    @property
    def best(self) -> Line | None:
        return min(self.rivals, key=lambda rival: rival["steady_us"], default=None)

    @property
    def speedup(self) -> float | None:
        if self.best is None or "steady_us" not in self.ours:
            return None
        return float(self.best["steady_us"] / self.ours["steady_us"])


def name_of(line: Line) -> str:
    return f"{line['workload']} {line.get('variant', '')}".strip()


def name_among_peers(line: Line) -> str:
    return name_of(line | {"workload": REWRITTEN.get(line["workload"], line["workload"])})


def on_cpu(line: Line) -> bool:
    return bool(line.get("device") == "cpu")


def matches_in(lines: list[Line]) -> list[Match]:
    rivals: dict[tuple[str, bool], list[Line]] = defaultdict(list)
    for line in lines:
        if line["peer"] != "jitweld" and "steady_us" in line:
            rivals[name_of(line), on_cpu(line)].append(line)

    return [
        Match(
            name_of(line) + (" (CPU)" if on_cpu(line) else ""),
            line,
            rivals[name_among_peers(line), on_cpu(line)],
        )
        for line in lines
        if line["peer"] == "jitweld" and "step_us" not in line
    ]


def number(value: float | None, form: str = "{:,.1f}") -> str:
    return "-" if value is None else form.format(value)


def mebibytes(size: int | None) -> str:
    return number(None if size is None else size / 2**20)


def markdown(head: str, rule: str, rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head.split("|"), rule.split("|"), *rows])


def table_row(match: Match) -> list[str]:
    ours, best = match.ours, match.best or {}
    return [
        f"`{match.name}`",
        "failed" if "error" in ours else number(ours["steady_us"]),
        best.get("peer", "-"),
        number(best.get("steady_us")),
        number(match.speedup, "{:.2f}x"),
        number(ours.get("first_ms")),
        number(best.get("first_ms")),
        mebibytes(ours.get("peak_bytes")),
    ]


def table(matches: list[Match]) -> str:
    head = "workload|Jitweld, us|best peer|its us|speedup|first step, ms|the peer's, ms|peak MiB"
    rule = "---|--:|---|--:|--:|--:|--:|--:"
    return markdown(head, rule, [table_row(match) for match in matches])


def new_chart(height: float, title: str) -> Any:
    import matplotlib  # only here: a machine that measures need not be able to draw
    from matplotlib.figure import Figure

    # Text stays text, and the same lines give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "jitweld"})
    axes = Figure(figsize=(8, height), layout="constrained").add_subplot()
    axes.figure.suptitle(title)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def save(axes: Any, path: Path) -> None:
    axes.figure.savefig(path, metadata={"Date": None})


def devices_in(lines: list[Line]) -> str:
    return ", ".join(sorted({line["device"] for line in lines}))


def draw_speedups(matches: list[Match], path: Path) -> None:
    """Bars grow from 1 on a logarithmic axis, so twice as fast and half as fast look alike."""
    devices = devices_in([match.ours for match in matches])
    axes = new_chart(1.2 + 0.3 * len(matches), f"Jitweld against the best peer on {devices}")
    speedups = []
    for row, match in enumerate(matches):
        assert match.speedup is not None and match.best is not None
        speedups.append(match.speedup)
        axes.barh(row, match.speedup - 1, left=1, color=AHEAD if match.speedup >= 1 else BEHIND)
        label = f"  {match.speedup:.2f}x {match.best['peer']}"
        axes.text(max(match.speedup, 1), row, label, va="center", fontsize=9)
    axes.axvline(1, color=NEUTRAL, linewidth=0.8)
    axes.set_yticks(range(len(matches)), [match.name for match in matches])
    axes.invert_yaxis()
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(*speedups, 1) / 1.2, max(*speedups, 1) * 2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("the peer's time over Jitweld's; further right is faster")
    save(axes, path)


def thinned(times: list[float]) -> tuple[list[int], list[float]]:
    """The median of each run of steps that a logarithmic axis cannot tell apart, by its first."""
    starts = [0]
    while starts[-1] < len(times):
        starts.append(starts[-1] + 1 + starts[-1] // 25)
    medians = [statistics.median(times[start:end]) for start, end in pairwise(starts)]
    return [start + 1 for start in starts[:-1]], medians


def draw_steps(traces: list[Line], path: Path) -> None:
    axes = new_chart(3.6, f"The first steps of {name_of(traces[0])} on {devices_in(traces)}")
    for index, trace in enumerate(traces):
        times = [microseconds / 1e3 for microseconds in trace["step_us"]]
        label = f"{trace.get('mode', trace['peer'])} (slowest: {max(times):,.2f} ms)"
        colour = (BEHIND, AHEAD, NEUTRAL)[index % 3]
        axes.plot(*thinned(times), label=label, color=colour, linewidth=1.2)
    axes.set(xscale="log", yscale="log", xlabel="step", ylabel="time of the step, ms")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    save(axes, path)
