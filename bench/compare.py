#!/usr/bin/env python3
"""Runs the benchmark in Jitweld and in its peers, and shows how they compare.

  compare.py                      every workload against every peer, on the GPU
  compare.py --other-shapes       odd sizes, other dtypes, short and long rows, other batches
  compare.py --cpu gelu adam      two workloads, on the CPU
  compare.py --steps 5000 mlp     each of the first steps, with and without the interpreter
  compare.py --from FILE...       only the table and the charts, from saved lines

Prints the JSON lines and a Markdown table. Saves the lines and, given matplotlib, SVG charts.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import results
from peer_libraries import CPU_PEERS, GPU_PEERS, PEERS
from peers import Variant, add_workload_arguments, as_words, positive, suite_given, variant_given
from results import Line

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"


def complain(message: str) -> None:
    print(f"compare.py: {message}", file=sys.stderr)


def flags_of(variant: Variant) -> list[str]:
    return [f"--{word}" for word in as_words(variant)]


class Runner:
    """Starts the programs, and remembers whether any of them failed."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.bench = str(options.bench.resolve())
        self.bench_arguments = [
            flags_of(variant) + [workload.__name__ for workload in workloads]
            for variant, workloads in suite_given(options)
        ]
        self.peer_arguments = flags_of(variant_given(options)) + options.workloads
        self.peer_arguments += ["--other-shapes"] if options.other_shapes else []
        self.device = "cpu" if options.cpu else "cuda:0"
        self.failed = False

    def run(self, *command: str, **settings: str) -> Iterator[Line]:
        environment = os.environ | {"JITWELD_DEVICE": self.device} | settings
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            for text in process.stdout or ():
                if text.startswith('{"peer"'):
                    yield json.loads(text)
                else:  # a library's own chatter
                    sys.stderr.write(text)
        if process.returncode != 0:
            complain(f"{' '.join(command)} ended with status {process.returncode}")
            self.failed = True

    def run_bench(self, *flags: str, **settings: str) -> Iterator[Line]:
        for arguments in self.bench_arguments:
            yield from self.run(self.bench, *flags, *arguments, **settings)

    def against(self, peers: list[str]) -> Iterator[Line]:
        yield from self.run_bench()
        for peer in peers:
            yield from self.run(sys.executable, str(HERE / "peers.py"), peer, *self.peer_arguments)

    def first_steps(self, steps: int) -> Iterator[Line]:
        with tempfile.TemporaryDirectory() as cache:
            for mode, jit, flags in (
                ("empty cache, JITWELD_JIT=sync", "sync", ["--cache", cache]),  # this warms it
                ("empty cache", "async", []),
                ("warm cache", "async", ["--cache", cache]),
            ):
                for line in self.run_bench(f"--steps={steps}", *flags, JITWELD_JIT=jit):
                    yield {"peer": line["peer"], "mode": mode} | line


def record(source: Iterator[Line], path: Path) -> list[Line]:
    """Saves each line as it comes, so that a run cut short still leaves its results."""
    lines = []
    with path.open("w") as file:
        for line in source:
            lines.append(line)
            for stream in (sys.stdout, file):
                print(json.dumps(line), file=stream, flush=True)
    return lines


def read_lines(path: Path) -> Iterator[Line]:
    for number, text in enumerate(path.read_text(errors="replace").splitlines(), 1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
        except json.JSONDecodeError:
            line = None
        if not isinstance(line, dict) or not {"peer", "workload"} <= line.keys():
            sys.exit(f"compare.py: {path}:{number} is not one of the benchmark's JSON lines")
        yield line


def present(lines: list[Line], folder: Path) -> None:
    matches = results.matches_in(lines)
    if matches:
        print(f"\n{results.table(matches)}")
    traces = [line for line in lines if "step_us" in line]
    try:
        if decided := [match for match in matches if match.speedup]:
            results.draw_speedups(decided, folder / "speedup.svg")
        for name in {trace["workload"] for trace in traces}:
            same = [trace for trace in traces if trace["workload"] == name]
            results.draw_steps(same, folder / f"steps-{name}.svg")
    except ImportError as error:
        complain(f"no charts ({error}); draw them with --from where matplotlib is installed")


def peer_list(text: str) -> list[str]:
    names = text.split(",") if text else []
    if unknown := [name for name in names if name not in PEERS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(PEERS)}")
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_workload_arguments(parser)
    add = parser.add_argument
    add("--cpu", action="store_true", help="run on the CPU, not the first GPU")
    add("--peers", type=peer_list, metavar="A,B", help="by default, all for the device")
    add("--steps", type=positive, metavar="N", help="time each of the first N steps; no peers")
    add("--from", dest="saved", type=Path, nargs="+", metavar="FILE", help="run nothing")
    add("--bench", type=Path, default=BUILD / "bench/bench", help="default: build/bench/bench")
    add("--out", type=Path, default=BUILD / "results", help="default: build/results")
    options = parser.parse_intermixed_args()
    if not options.saved and not options.bench.is_file():
        parser.error(f"{options.bench} is missing: build the project, or name it with --bench")
    if options.peers is None:
        options.peers = list(CPU_PEERS if options.cpu else GPU_PEERS)
    return options


def main() -> int:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    runner = Runner(options)
    if options.saved:
        lines = [line for path in options.saved for line in read_lines(path)]
    elif options.steps:
        lines = record(runner.first_steps(options.steps), options.out / "steps.jsonl")
    else:
        lines = record(runner.against(options.peers), options.out / "results.jsonl")
    present(lines, options.out)
    return int(runner.failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"compare.py: {error}")
