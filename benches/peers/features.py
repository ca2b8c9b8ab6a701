"""Every estimator through each interface, and the kinds of array that users bring."""

import functools
from collections.abc import Iterable
from typing import Any

import mest
import numpy as np
from sklearn.covariance import EmpiricalCovariance

from .harness import (
    Table,
    command_line,
    duration,
    heavy_tailed,
    ratio,
    rust_seconds,
    saved,
    seconds,
)

SIZES = [(7, 200), (17, 200_000)]

# Each one's options in Rust, in Python and on the command line.
ESTIMATORS: dict[str, tuple[dict[str, Any], dict[str, Any], list[str]]] = {
    **{
        title: ({"method": {"name": name}}, {"estimator": name}, ["--estimator", name])
        for title in ("SCM", "Tyler", "Huber", "Student", "MCD", "MM")
        for name in [title.lower()]
    },
    "Tyler, shrunk": ({"shrinkage": {}}, {"shrinkage": "auto"}, ["--shrinkage", "auto"]),
    "Tyler, persymmetric": (
        {"structure": "persymmetric"},
        {"persymmetric": True},
        ["--persymmetric"],
    ),
    "Tyler, rank 3": (
        {"structure": {"low_rank": {"rank": 3}}},
        {"low_rank": 3},
        ["--low-rank", "3"],
    ),
}


def estimators() -> Table:
    ways = ("Rust", "Python", "command")
    table = Table(["", *(f"{dim} × {count}, {way}" for dim, count in SIZES for way in ways)])
    for title, (rust, python, flags) in ESTIMATORS.items():
        times = []
        for dim, count in SIZES:
            x = heavy_tailed((count, dim))
            with saved(x) as path:
                times += [
                    rust_seconds(path, rust),
                    seconds(functools.partial(mest.fit, x, n_jobs=1, **python)),
                    seconds(functools.partial(command_line, "fit", path, *flags)),
                ]
        table.add(title, *map(duration, times))
    return table


def layouts() -> Table:
    table = Table(["Tyler in Python", "float64", "float32", "int16", "Fortran order", "Strided"])
    for shape in [(200_000, 17), (5000, 60, 7)]:
        x = heavy_tailed(shape) * 100
        kinds = [x, x.astype("f4"), x.astype("i2"), np.asfortranarray(x), x.repeat(2, -1)[..., ::2]]
        times = [seconds(functools.partial(mest.fit, kind, n_jobs=1)) for kind in kinds]
        table.add(" × ".join(map(str, shape)), *map(duration, times))
    return table


def distances() -> Table:
    table = Table(["A new row's distance", "scikit-learn", "mest", "Speed-up"])
    for dim in (2, 13, 50, 200):
        x = heavy_tailed((2_000_000 // dim, dim))
        peer, fit = EmpiricalCovariance().fit(x), mest.fit(x, "scm")
        theirs = seconds(functools.partial(peer.mahalanobis, x)) / len(x)
        ours = seconds(functools.partial(fit.mahalanobis, x, n_jobs=1)) / len(x)
        table.add(f"m = {dim}", duration(theirs), duration(ours), ratio(theirs / ours))
    return table


def run() -> Iterable[Table]:
    return estimators(), layouts(), distances()
