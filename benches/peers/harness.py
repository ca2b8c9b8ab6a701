"""What the sections share: their data, their clock and their tables.

A section is a module with a function `run() -> Iterable[Table]`.
"""

import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FIELDS = ("real", "complex")


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([str(cell) for cell in cells])

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def toeplitz(dim: int) -> Array:
    return np.asarray(0.7 ** np.abs(np.subtract.outer(np.arange(dim), np.arange(dim))))


def heavy_tailed(shape: tuple[int, ...], field: str = "real", seed: int = 0) -> Array:
    """t(3) samples with the scatter `toeplitz`, drawn by NumPy. The last axis is the variables."""
    rng = np.random.default_rng(seed)
    cores: Array = rng.standard_normal(shape)
    if field == "complex":
        cores = (cores + 1j * rng.standard_normal(shape)) / math.sqrt(2)
    cores *= np.sqrt(3 / rng.chisquare(3, (*shape[:-1], 1)))
    return np.asarray(cores @ np.linalg.cholesky(toeplitz(shape[-1])).T)


def seconds(call: Callable[[], object], budget: float = 0.3) -> float:
    """The fastest of as many calls as fit in `budget` seconds; at least one, or two if quick."""
    times: list[float] = []
    while not times or sum(times) < budget or (len(times) < 2 and times[0] < 2):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def side_by_side(*calls: Callable[[], object], rounds: int = 7) -> list[float]:
    """The fastest time of each call. They take turns, so that a slow spell of the host hits all."""
    times = [[seconds(call, 0.05) for call in calls] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def duration(seconds: float) -> str:
    scale, unit = next(
        pair
        for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
        if seconds >= pair[0] * 0.5 or pair[0] == 1e-9
    )
    return f"{figure(seconds / scale)} {unit}"


def ratio(value: float) -> str:
    return f"{figure(value)}×"


def figure(value: float) -> str:
    """Two or three significant digits, without an exponent."""
    return f"{value:.{0 if value >= 20 else 1 if value >= 2 else 2}f}"


@contextmanager
def saved(array: Array) -> Iterator[Path]:
    """The array as a temporary .npy file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.npy")
        np.save(path, array)
        yield path


def command_line(*arguments: object) -> str:
    """Runs `mest` on one thread, and returns what it prints."""
    return _output(os.environ["MEST_COMMAND"], *arguments, "--threads", 1)


def rust_seconds(path: Path, estimator: dict[str, Any]) -> float:
    """The time for each problem in a .npy file through the Rust API, on one thread."""
    return float(_output(os.environ["MEST_XTASK"], "time-fit", path, json.dumps(estimator)))


def _output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout
