"""Tyler's estimator on shapes that nothing was tuned to."""

from collections.abc import Iterable

from .harness import Table
from .tyler import compare

SHAPES = [
    (2, 4, 4096),
    (2, 30, 4096),
    (4, 30, 4096),
    (7, 60, 3),
    (7, 60, 1000),
    (13, 15, 200),
    (13, 130, 500),
    (17, 170, 200),
    (24, 240, 100),
    (25, 250, 100),
    (50, 52, 1),
    (50, 1000, 1),
    (200, 2000, 1),
    (2, 1_000_000, 1),
    (13, 100_000, 1),
]


def run() -> Iterable[Table]:
    yield compare(SHAPES)
