"""The shape error of automatic shrinkage at m = 50, on the same samples for every estimator."""

from collections.abc import Iterable

import mest
import numpy as np
from sklearn.covariance import ledoit_wolf
from statsmodels.robust.covariance import cov_tyler_regularized

from .harness import Array, Table, figure, heavy_tailed, toeplitz

DIM, TRIALS = 50, 40


def shape_error(estimates: Iterable[Array]) -> float:
    """The mean relative Frobenius error, with both matrices at trace m."""
    truth = toeplitz(DIM)
    errors = [
        np.linalg.norm(estimate * (DIM / np.trace(estimate)) - truth) for estimate in estimates
    ]
    return float(np.mean(errors) / np.linalg.norm(truth))


def run() -> Iterable[Table]:
    table = Table(
        [
            "K",
            "Tyler",
            "Huber",
            "Student",
            "Tyler, to the identity",
            "Tyler at the best fixed ρ",
            "Ledoit–Wolf",
            "statsmodels",
        ]
    )
    for count in (25, 50, 100):
        stack = heavy_tailed((TRIALS, count, DIM))
        automatic = [
            shape_error(mest.fit(stack, name, shrinkage="auto", assume_centered=True).scatter)
            for name in ("tyler", "huber", "student")
        ]
        to_identity = mest.fit(stack, shrinkage="auto", shrink_to="identity", assume_centered=True)
        automatic.append(shape_error(to_identity.scatter))
        amounts = [rho for rho in np.arange(1, 50) / 50 if rho > 1.01 - count / DIM]
        best, amount = min(
            (
                shape_error(mest.fit(stack, shrinkage=rho, assume_centered=True, tol=1e-5).scatter),
                rho,
            )
            for rho in amounts
        )
        peers = [
            shape_error(ledoit_wolf(x, assume_centered=True)[0] for x in stack),
            shape_error(cov_tyler_regularized(x, eps=1e-6).cov for x in stack),
        ]
        table.add(
            count,
            *(f"{error:.3f}" for error in automatic),
            f"{best:.3f} (ρ = {figure(amount)})",
            *(f"{error:.3f}" for error in peers),
        )
    yield table
