"""The minimum covariance determinant: time, and the determinant that each search reaches."""

import functools
from collections.abc import Iterable

import mest
import numpy as np
import robustcov
from sklearn.covariance import MinCovDet

from .harness import Array, Table, duration, ratio, seconds, toeplitz


def contaminated(count: int, dim: int) -> Array:
    """Correlated Gaussian samples, a tenth of them shifted by 5 in each variable."""
    x = np.random.default_rng(0).multivariate_normal(np.zeros(dim), toeplitz(dim), count)
    x[::10] += 5
    return x


def half_determinant(x: Array, location: Array, scatter: Array) -> float:
    """The m-th root of the covariance determinant of the half that is nearest to an estimate."""
    count, dim = x.shape
    distances = np.sum(np.linalg.solve(np.linalg.cholesky(scatter), (x - location).T) ** 2, axis=0)
    half = x[np.argsort(distances)[: (count + dim + 1) // 2]]
    return float(np.exp(np.linalg.slogdet(np.cov(half, rowvar=False))[1] / dim))


def run() -> Iterable[Table]:
    table = Table(
        [
            "m × K",
            "Peer",
            "Its time",
            "mest",
            "Speed-up",
            "Determinant against its raw fit",
            "Against its final fit",
        ]
    )
    for dim, count in [(5, 1000), (20, 50_000)]:
        x = contaminated(count, dim)
        fit = functools.partial(mest.fit, x, "mcd", n_jobs=1)
        ours, result = seconds(fit), fit()
        ours_reached = half_determinant(x, result.location, result.scatter)
        peers = {
            "scikit-learn": MinCovDet(random_state=0),
            "robustcov": robustcov.FastMCD(tail_diagnostics=False, n_jobs=1),
        }
        for name, peer in peers.items():
            theirs = seconds(functools.partial(peer.fit, x))
            estimates = [
                (peer.raw_location_, peer.raw_covariance_),
                (peer.location_, peer.covariance_),
            ]
            excesses = [ours_reached / half_determinant(x, *estimate) - 1 for estimate in estimates]
            times = duration(theirs), duration(ours), ratio(theirs / ours)
            table.add(f"{dim} × {count}", name, *times, *(f"{excess:+.2%}" for excess in excesses))
    yield table
