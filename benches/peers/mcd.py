"""The minimum covariance determinant: time, and the determinant that each search reaches."""

import functools
import time
import warnings
from collections.abc import Callable, Iterable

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


def random_table(seed: int) -> Array:
    """15 to 400 rows of 2 to 12 variables, of one of four laws, with up to two clusters."""
    rng = np.random.default_rng(seed)
    dim = int(rng.integers(2, 13))
    count = int(np.exp(rng.uniform(np.log(max(15, 2.5 * dim)), np.log(400))))
    z = rng.standard_normal((count, dim))
    heavy = z / np.sqrt(rng.chisquare(3, (count, 1)) / 3)
    x = [z, heavy, np.exp(z / 2), rng.uniform(-2, 2, z.shape)][seed % 4]
    for _ in range(rng.integers(3)):
        rows = rng.random(count) < rng.uniform(0.05, 0.25)
        spread = rng.choice([0.1, 0.5, 1, 3])
        x[rows] = x[rows] * spread + rng.standard_normal(dim) * rng.uniform(1, 6)
    return np.asarray(x @ rng.standard_normal((dim, dim)))


def processor_seconds(call: Callable[[], object]) -> float:
    """The faster of two calls."""
    times = []
    for _ in range(2):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def against_scikit_learn(seed: int) -> tuple[int, float, float, float]:
    """K, our raw determinant's excess for each dimension at one subset size, and both times."""
    x = random_table(seed)
    count, dim = x.shape
    peer = MinCovDet(support_fraction=((count + dim + 1) // 2 + 0.5) / count, random_state=seed)
    fit = functools.partial(mest.fit, x, "mcd", n_jobs=1)
    with warnings.catch_warnings(action="ignore"):
        theirs = processor_seconds(functools.partial(peer.fit, x))
    gap = fit().raw_log_determinant - np.linalg.slogdet(peer.raw_covariance_)[1]
    return count, float(np.expm1(gap / dim)), theirs, processor_seconds(fit)


def small_tables() -> Table:
    header = ["K", "Tables", "Over 1% above", "Over 1% below", "Largest excess"]
    table = Table([*header, "scikit-learn", "mest", "Speed-up", "Least speed-up"])
    results = np.array([against_scikit_learn(seed) for seed in range(200)])
    for least, most in [(15, 50), (51, 150), (151, 400), (15, 400)]:
        _, excess, theirs, ours = results[(least <= results[:, 0]) & (results[:, 0] <= most)].T
        table.add(
            f"{least} to {most}",
            len(excess),
            np.sum(excess > 0.01),
            np.sum(excess < -0.01),
            f"{excess.max():+.2%}",
            duration(theirs.mean()),
            duration(ours.mean()),
            ratio(theirs.sum() / ours.sum()),
            ratio(np.min(theirs / ours)),
        )
    return table


def large_tables() -> Table:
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
    return table


def run() -> Iterable[Table]:
    yield large_tables()
    yield small_tables()
