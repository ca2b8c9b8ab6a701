"""Tyler's estimator against every peer, each at the tolerance that gives it a residual of 1e-9."""

import functools
from collections.abc import Callable, Iterable

import mest
import numpy as np
import robustcov
from pyriemann.geometry.covariance import covariance_mest
from statsmodels.robust.covariance import cov_tyler

from .harness import (
    FIELDS,
    Array,
    Table,
    duration,
    heavy_tailed,
    ratio,
    rust_seconds,
    saved,
    seconds,
)

TOLERANCE = 1e-9
Peer = Callable[[Array, float], Array]

PEERS: dict[str, Peer] = {
    "pyRiemann": lambda x, tol: covariance_mest(
        x.T, "tyl", tol=tol, n_iter_max=50_000, assume_centered=True
    ),
    "statsmodels": lambda x, tol: cov_tyler(x, normalize="trace", eps=tol, maxiter=50_000).cov,
    "robustcov": lambda x, tol: (
        robustcov.TylerShape(
            tol=tol, max_iter=50_000, assume_centered=True, tail_diagnostics=False, n_jobs=1
        )
        .fit(x)
        .covariance_
    ),
}

# m, K, and the number of problems that mest takes in one call.
HEADLINE = [
    (3, 25, 10_000),
    (10, 100, 1000),
    (10, 100, 1),
    (10, 1000, 1),
    (32, 512, 1),
    (100, 20_000, 1),
]


def residual(x: Array, scatter: Array) -> float:
    """The whitened error of Tyler's equation, computed naively."""
    count, dim = x.shape
    whitened = np.linalg.solve(np.linalg.cholesky(scatter), x.T)
    moments = (whitened * (dim / count / np.sum(np.abs(whitened) ** 2, axis=0))) @ whitened.conj().T
    return float(np.linalg.norm(moments - np.eye(dim)) / np.sqrt(dim))


def peer_seconds(peer: Peer, problems: Array | list[Array], goal: float = TOLERANCE) -> float:
    """The mean time at the loosest tolerance that is accurate enough for each problem."""
    times = []
    for x in problems:
        tolerances = goal * np.geomspace(10, 1e-5, 13)
        tolerance = next(tol for tol in tolerances if residual(x, peer(x, tol)) <= goal)
        times.append(seconds(functools.partial(peer, x, tolerance), 0.2 / len(problems)))
    return float(np.mean(times))


def compare(shapes: Iterable[tuple[int, int, int]]) -> Table:
    table = Table(
        [
            "m × K",
            "Problems",
            "Field",
            "Fastest peer",
            "Its time",
            "Rust",
            "Python",
            "Speed-up in Python",
        ]
    )
    for dim, count, batch in shapes:
        for field in FIELDS:
            stack = heavy_tailed((batch, count, dim), field)
            data = stack if batch > 1 else stack[0]
            fit = functools.partial(mest.fit, data, assume_centered=True, n_jobs=1)
            checked = stack[:16]
            for x, scatter in zip(checked, fit().scatter.reshape(-1, dim, dim), strict=False):
                if residual(x, scatter) > 1.01 * TOLERANCE:
                    raise AssertionError(f"mest's fit at {dim} × {count} is not accurate enough")
            names = PEERS if field == "real" else ["pyRiemann"]
            theirs, name = min((peer_seconds(PEERS[name], checked), name) for name in names)
            python = seconds(fit) / batch
            # The two take turns, so that a slow spell of the host hits both.
            for _ in range(2):
                theirs = min(theirs, peer_seconds(PEERS[name], checked))
                python = min(python, seconds(fit) / batch)
            with saved(data) as path:
                rust = rust_seconds(path, {"location": "zero"})
            times = map(duration, (theirs, rust, python))
            table.add(f"{dim} × {count}", batch, field, name, *times, ratio(theirs / python))
    return table


def run() -> Iterable[Table]:
    yield compare(HEADLINE)
