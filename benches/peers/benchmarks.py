"""The detector without options, isolation forest and nearest neighbours on labelled tables."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import mest
import numpy as np
from scipy.stats import binom
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from .harness import Array, Table

RATE = 0.01
ROWS, FEWEST_OUTLIERS, DRAWS, NEIGHBOUR = 4000, 15, 5, 5
DETECTORS = ("mest", "Isolation forest", "5th neighbour")


def draw(X: Array, is_outlier: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    rows = rng.permutation(len(X))
    is_needed = is_outlier[rows] & (np.cumsum(is_outlier[rows]) <= FEWEST_OUTLIERS)
    rows = rng.permutation(np.concatenate([rows[is_needed], rows[~is_needed]])[:ROWS])
    return X[rows], is_outlier[rows]


def peer_scores(train: Array, new: Array | None) -> list[Array]:
    scaler = StandardScaler().fit(train)
    known, tested = scaler.transform(train), None if new is None else scaler.transform(new)
    forest = IsolationForest(random_state=0).fit(known)
    distances = NearestNeighbors(n_neighbors=NEIGHBOUR).fit(known).kneighbors(tested)[0]
    return [-forest.score_samples(known if tested is None else tested), distances[:, -1]]


def judge(train: Array, new: Array | None, is_outlier: Array) -> list[float]:
    """The AUCs, the shares of outliers found, mest's rate, and whether it holds."""
    detector = mest.OutlierDetector().fit(train)
    p_values = detector.p_values_ if new is None else detector.p_values(new)
    peers = peer_scores(train, new)
    flags = [p_values <= RATE] + [s > np.quantile(s[~is_outlier], 1 - RATE) for s in peers]
    false_alarms = flags[0][~is_outlier]
    by_chance = 0 if new is None else binom.ppf(0.99, len(false_alarms), RATE)
    holds = false_alarms.mean() <= 2 * RATE or false_alarms.sum() <= by_chance
    areas = [roc_auc_score(is_outlier, scores) for scores in (-p_values, *peers)]
    return [*areas, *(flagged[is_outlier].mean() for flagged in flags), false_alarms.mean(), holds]


def own_and_new(X: Array, is_outlier: Array) -> list[list[float]]:
    is_training = ~is_outlier & (np.cumsum(~is_outlier) <= np.sum(~is_outlier) // 2)
    tested = ~is_training
    return [judge(X, None, is_outlier), judge(X[is_training], X[tested], is_outlier[tested])]


def run() -> Iterable[Table]:
    warnings.simplefilter("ignore", mest.DataWarning)
    files = Path(os.environ["MEST_TEST_DATA"], "benchmarks").glob("*.npz")
    figures = ["AUC", "Found", "Clean rows flagged"]
    each = Table(["Table", *(f"{rows}: {name}" for rows in ("Own", "New") for name in figures)])
    results = []
    for file in sorted(files, key=lambda file: file.name.lower()):
        with np.load(file) as arrays:
            X, is_outlier = arrays["X"].astype(float), arrays["y"] == 1
        draws = [draw(X, is_outlier, np.random.default_rng(seed)) for seed in range(DRAWS)]
        results.append([own_and_new(*drawn) for drawn in draws])
        means = np.mean(results[-1], axis=0)
        cells = [(f"{mean[0]:.3f}", f"{mean[3]:.2f}", f"{mean[6]:.1%}") for mean in means]
        each.add(file.stem, *cells[0], *cells[1])

    summary = Table([f"{len(results)} tables", *DETECTORS])
    by_kind = np.moveaxis(np.array(results, dtype=float), 2, 0)
    for rows, all_draws in zip(("Own rows", "New rows"), by_kind, strict=True):
        mean, holding = all_draws.mean(axis=(0, 1)), all_draws[..., 7].sum(axis=0)
        held = f"{holding.mean():.1f} ({holding.min():.0f} to {holding.max():.0f})"
        summary.add(f"{rows}: the rate holds on", held, "", "")
        summary.add(f"{rows}: mean AUC", *(f"{area:.3f}" for area in mean[:3]))
        summary.add(f"{rows}: outliers found", *(f"{share:.2f}" for share in mean[3:6]))
    return [summary, each]
