"""Thresholds for Tyler's estimator in complex clutter, which no peer offers."""

import time
from collections.abc import Iterator

import mest

from .harness import Table, duration

SHAPES = [(4, 8), (4, 16), (8, 16), (8, 32), (16, 32), (32, 64), (32, 640)]
# The first two have a known location, as radar data has.
CASES = {
    "Distance": ("mahalanobis", "gaussian", True),
    "ANMF": ("anmf", "gaussian", True),
    "AMF, t(3)": ("amf", "student:3", False),
    "Kelly, K(1)": ("kelly", "k:1", False),
}


def cell(dim: int, samples: int, statistic: str, law: str, centred: bool) -> str:
    sizes = {"field": "complex", "dim": dim, "samples": samples, "assume_centered": centred}
    start = time.perf_counter()
    found = mest.threshold(pfa=1e-6, statistic=statistic, law=law, n_jobs=1, **sizes)
    return f"{duration(time.perf_counter() - start)}, {found.relative_error:.1%}"


def run() -> Iterator[Table]:
    table = Table(["m × K", *CASES])
    for dim, samples in SHAPES:
        table.add(f"{dim} × {samples}", *(cell(dim, samples, *case) for case in CASES.values()))
    yield table
