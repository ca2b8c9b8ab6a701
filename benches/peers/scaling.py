"""Time and memory at ten times the size. Each job has a process of its own. It needs Linux."""

import multiprocessing
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import mest

from .harness import Array, Table, duration, figure

JOBS: dict[str, tuple[tuple[int, ...], Callable[[Array], object]]] = {
    "Tyler, 7 × 10⁶": ((1_000_000, 7), lambda x: mest.fit(x, n_jobs=1)),
    "Tyler, 50 × 10⁵": ((100_000, 50), lambda x: mest.fit(x, n_jobs=1)),
    "10⁵ fits of 3 × 25": ((100_000, 25, 3), lambda x: mest.fit(x, n_jobs=1)),
    "Outliers with no options, 13 × 200,000": ((200_000, 13), mest.OutlierDetector(n_jobs=1).fit),
    "A scan of 100 × 500 × 10, window 11": (
        (100, 500, 10),
        lambda x: mest.scan(x, window=11, n_jobs=1),
    ),
}


def resident_bytes(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(name: str, times: int) -> tuple[float, float]:
    """The seconds, and the memory taken as a multiple of the data's size."""
    (first, *middle, dim), job = JOBS[name]
    x = mest.sample((first * times, *middle), dim, law="student:3", correlation=0.7, seed=0)
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    job(x)
    return time.perf_counter() - start, (resident_bytes("VmHWM") - before) / x.nbytes


def run() -> Iterable[Table]:
    table = Table(["Job", "Time", "At 10×", "Extra memory over the data's", "At 10×"])
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name in JOBS:
            times, memories = zip(*(pool.apply(measure, (name, n)) for n in (1, 10)), strict=True)
            table.add(name, *map(duration, times), *map(figure, memories))
    yield table
