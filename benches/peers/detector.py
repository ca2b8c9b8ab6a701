"""A whole detector, from a table to its verdicts, beside scikit-learn's two."""

import statistics
import time
import warnings
from collections.abc import Callable, Iterator

import mest
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest

from .harness import Array, Table, duration, ratio

SHAPES = [(50, 4), (200, 5), (300, 30), (1500, 32), (3000, 150), (25_000, 10), (200_000, 10)]
# `EllipticEnvelope` takes half a minute on more rows.
MOST_ENVELOPE_ROWS = 25_000


def once(fit: Callable[[Array], object], X: Array) -> float:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        fit(X)
    return time.perf_counter() - start


def run() -> Iterator[Table]:
    def ours(X: Array) -> object:
        return mest.OutlierDetector(n_jobs=1).fit(X)

    def with_new_rows(X: Array) -> object:
        return mest.OutlierDetector(n_jobs=1).fit(X).p_values(X)

    def envelope(X: Array) -> object:
        return EllipticEnvelope(random_state=0).fit(X)

    def forest(X: Array) -> object:
        return IsolationForest(random_state=0).fit(X).score_samples(X)

    # Imports are no part of a fit.
    for fit in (with_new_rows, envelope, forest):
        once(fit, mest.sample(40, 2, seed=0))
    header = ["K × m", "`OutlierDetector().fit`", "With new rows", "`EllipticEnvelope`"]
    table, gains = Table([*header, "`IsolationForest`"]), []
    for rows, dim in SHAPES:
        X = mest.sample(rows, dim, law="student:5", correlation=0.7, seed=rows)
        first = once(ours, X)
        gains.append(once(forest, X) / first)
        against = ratio(once(envelope, X) / first) if rows <= MOST_ENVELOPE_ROWS else ""
        times = duration(first), duration(once(with_new_rows, X))
        table.add(f"{rows} × {dim}", *times, against, ratio(gains[-1]))
    table.add("Geometric mean", "", "", "", ratio(statistics.geometric_mean(gains)))
    yield table
