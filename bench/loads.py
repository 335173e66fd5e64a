"""The time and peak memory of loading a file, each time in a new process."""

from __future__ import annotations

import argparse
import ctypes
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIB = 2**20

Loader = Callable[[Path], object]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float  # beyond what the process held before


def load_with_numpy(path: Path) -> object:
    return np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",")


def load_every_name(library: ctypes.CDLL, path: Path) -> None:
    library.jw_names_in.restype = ctypes.POINTER(ctypes.c_void_p)
    names, count = library.jw_names_in(bytes(path), None), 0
    while names and names[count]:
        count += 1
    arrays = (ctypes.c_uint64 * count)()
    library.jw_load_named(bytes(path), ctypes.c_size_t(count), names, arrays, None)


def jitweld_loader(library_path: Path) -> Loader:
    os.environ["JITWELD_DEVICE"] = "cpu"
    library = ctypes.CDLL(str(library_path.resolve()))
    library.jw_current_device()  # opens it, which is no part of a load

    def load(path: Path) -> None:
        if path.suffix in (".npz", ".safetensors"):
            load_every_name(library, path)
        else:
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
    """Loads with NumPy if there is no library."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, library, path).result()


def median_of(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def flush(path: Path) -> None:
    """Or writing a new file back to the disk would overlap its first loads."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def parse_options(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("library", type=Path, help="the path of libjitweld.so")
    parser.add_argument("--runs", type=int, default=9, help="how often to load each file")
    parser.add_argument("--folder", type=Path, help="where to write 1.2 GiB of temporary files")
    chosen = parser.parse_args()
    if not chosen.library.is_file() or chosen.runs < 1:
        parser.error("the library must exist, and --runs be at least 1")
    return chosen
