"""The out-of-sample volatility of minimum-variance portfolios of real stocks."""

import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import mest
import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf

from .harness import Array, Table

WINDOWS, HELD_DAYS, DAYS_IN_YEAR = (60, 125, 250), 21, 252

ESTIMATES: dict[str, Callable[[Array], Array]] = {
    "Ledoit–Wolf, linear": lambda x: ledoit_wolf(x)[0],
    # Student's weights for so large a ν are all 1, which leaves Ledoit and Wolf's own estimator.
    "Ledoit–Wolf, non-linear": lambda x: (
        mest.fit(
            x, "student", nu=1e12, shrinkage="nonlinear", shrink_to="identity", keep_repeats=True
        ).scatter
    ),
    "Tyler, automatic": lambda x: mest.fit(x, shrinkage="auto").scatter,
    "Tyler, non-linear": lambda x: mest.fit(x, shrinkage="nonlinear").scatter,
}


def volatility(returns: Array, window: int, estimate: Callable[[Array], Array]) -> float:
    earned = []
    for day in range(window, len(returns), HELD_DAYS):
        weights = np.linalg.solve(estimate(returns[day - window : day]), np.ones(returns.shape[1]))
        earned.append(returns[day : day + HELD_DAYS] @ weights / weights.sum())
    return float(100 * np.sqrt(DAYS_IN_YEAR) * np.concatenate(earned).std())


def run() -> Iterable[Table]:
    if "MEST_TEST_DATA" not in os.environ:
        return []
    warnings.simplefilter("ignore", mest.DataWarning)
    prices = pd.read_csv(
        Path(os.environ["MEST_TEST_DATA"], "finance/ftse100_dataset.csv.gz"), index_col=0
    )
    returns = prices[prices.index >= "2008"].ffill().pct_change().to_numpy()[1:]
    table = Table(["Window", *ESTIMATES])
    for window in WINDOWS:
        table.add(
            f"{window} days",
            *(f"{volatility(returns, window, own):.2f}" for own in ESTIMATES.values()),
        )
    return [table]
