"""Times loading files with Jitweld's CPU device and with NumPy, and measures their peak memory.

    python bench/files.py build/lib/libjitweld.so

Each load runs in a new process, on a file in the page cache, and the two libraries take turns.
"""

from __future__ import annotations

import argparse
import ctypes
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIB = 2**20

Loader = Callable[[Path], object]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float  # beyond what the process held before


def write_samples(folder: Path) -> Iterator[tuple[str, Path]]:
    random = np.random.default_rng(0)
    np.save(folder / "x.npy", random.random(1024 * MIB // 4, np.float32))
    yield "`.npy` of f32", folder / "x.npy"
    table = 100 * random.standard_normal((500_000, 10))
    for style in ("%.4f", "%.17g", "%.18e"):
        np.savetxt(folder / "x.csv", table, style, ",")
        yield f"CSV, 500,000 by 10, `{style}`", folder / "x.csv"


def load_with_numpy(path: Path) -> object:
    return np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",")


def jitweld_loader(library_path: Path) -> Loader:
    library = ctypes.CDLL(str(library_path))
    library.jw_current_device()  # opens it, which is no part of a load

    def load(path: Path) -> None:
        library.jw_load(bytes(path))
        if library.jw_error():
            raise RuntimeError(f"Jitweld could not load {path}")

    return load


def memory_figure(name: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(name))


def measure(library: Path | None, path: Path) -> Cost:
    load = jitweld_loader(library) if library else load_with_numpy
    held, start = memory_figure("VmRSS"), time.perf_counter()
    array = load(path)
    cost = Cost(time.perf_counter() - start, memory_figure("VmHWM") - held)
    del array  # only now, since freeing takes time too
    return cost


def measure_in_new_process(library: Path | None, path: Path) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, library, path).result()


def summary(costs: list[Cost]) -> str:
    times = sorted(1000 * cost.seconds for cost in costs)
    peak = statistics.median(cost.peak_bytes for cost in costs) / MIB
    return f"{statistics.median(times):.0f} ({times[0]:.0f} to {times[-1]:.0f}) | {peak:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library", type=Path, help="the path of libjitweld.so")
    parser.add_argument("--runs", type=int, default=9, help="loads of each file by each library")
    parser.add_argument("--folder", type=Path, help="where to write 1.2 GiB of temporary files")
    chosen = parser.parse_args()
    if not chosen.library.is_file() or chosen.runs < 1:
        parser.error("the library must exist, and --runs be at least 1")
    os.environ["JITWELD_DEVICE"] = "cpu"

    print("| file | MiB | Jitweld, ms | peak MiB | NumPy, ms | peak MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=chosen.folder) as folder:
        for name, path in write_samples(Path(folder)):
            with path.open("rb") as file:
                os.fsync(file.fileno())  # or writing it back would overlap the first loads
            ours, theirs = [], []
            for _ in range(chosen.runs):
                ours.append(measure_in_new_process(chosen.library.resolve(), path))
                theirs.append(measure_in_new_process(None, path))
            size = path.stat().st_size / MIB
            print(f"| {name} | {size:.0f} | {summary(ours)} | {summary(theirs)} |", flush=True)


if __name__ == "__main__":
    main()
